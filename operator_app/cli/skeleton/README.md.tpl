# {{ name }}

A Kubernetes operator that keeps a ConfigMap for each Greeting. The reconcile function is in `{{ package }}/operators.py`.

```sh
pip install -r requirements-dev.txt
pytest                                             # on a real API server
python manage.py runoperator --sandbox --reload    # prints the admin's address, and lines for kubectl
python manage.py runoperator --sandbox --debug     # lets breakpoint() work
```

To deploy it, you need Redis, PostgreSQL and a registry for the image. `deploy/chart/values.yaml` lists the chart's values.

```sh
docker build -t registry.example.com/{{ name }}:1 . && docker push registry.example.com/{{ name }}:1
python manage.py crds | kubectl apply -f -
python manage.py rbac --format values > rbac.yaml
kubectl create secret generic {{ name }} \
  --from-literal=SECRET_KEY="$(openssl rand -hex 32)" \
  --from-literal=DATABASE_URL=postgres://USER:PASSWORD@HOST/NAME \
  --from-literal=REDIS_URL=redis://:PASSWORD@HOST:6379/0
helm install {{ name }} deploy/chart -f rbac.yaml \
  --set image.repository=registry.example.com/{{ name }} --set-string image.tag=1
```

Before a later release, `python manage.py plan` shows what the new code would do to the cluster.
