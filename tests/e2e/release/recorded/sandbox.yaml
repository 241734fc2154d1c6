# Written by generate.py.
[admin_token, api_port, api_server, api_url, audit_log, ca_file, controller_manager, directory, etcd, kubeconfig, mysql_server,
  operator_token, redis, redis_port, redis_server, redis_url]
