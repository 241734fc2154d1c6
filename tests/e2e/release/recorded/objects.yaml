# Written by generate.py.
pruned:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    annotations: {children.operator-app.io/sites: elsewhere}
    creationTimestamp: '2026-12-26T08:39:18Z'
    finalizers: [operator-app.io/sites]
    generation: 1
    labels: {controller: sites}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:children.operator-app.io/sites: {}
          f:finalizers:
            .: {}
            v:"operator-app.io/sites": {}
      manager: operator-app/sites
      operation: Update
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/sites
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec:
          .: {}
          f:children: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: pruned
    namespace: released
    resourceVersion: '245'
    uid: a38ef1d2-c140-4017-a79b-5c2d34e522c6
  spec:
    children: [plain, created, kept, away, secret]
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    observedGeneration: 1
deleted:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    annotations: {children.operator-app.io/sites: elsewhere}
    creationTimestamp: '2026-12-26T08:39:18Z'
    finalizers: [operator-app.io/sites]
    generation: 1
    labels: {controller: sites}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:children.operator-app.io/sites: {}
          f:finalizers:
            .: {}
            v:"operator-app.io/sites": {}
      manager: operator-app/sites
      operation: Update
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/sites
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec:
          .: {}
          f:children: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: deleted
    namespace: released
    resourceVersion: '250'
    uid: 948e6de4-95e5-4c2d-86dc-dea07b4e7e70
  spec:
    children: [plain, created, kept, away]
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    observedGeneration: 1
repaired:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    annotations: {children.operator-app.io/sites: elsewhere}
    creationTimestamp: '2026-12-26T08:39:18Z'
    finalizers: [operator-app.io/sites]
    generation: 1
    labels: {controller: sites}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:children.operator-app.io/sites: {}
          f:finalizers:
            .: {}
            v:"operator-app.io/sites": {}
      manager: operator-app/sites
      operation: Update
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/sites
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec:
          .: {}
          f:children: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: repaired
    namespace: released
    resourceVersion: '252'
    uid: 5317a0dd-a2cc-4fb5-85f9-af0fef865750
  spec:
    children: [plain, away, secret, service]
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    observedGeneration: 1
drifted:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    creationTimestamp: '2026-12-26T08:39:18Z'
    generation: 1
    labels: {controller: notes}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/notes
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec:
          .: {}
          f:children: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: drifted
    namespace: released
    resourceVersion: '227'
    uid: cb828770-ce94-4c82-aba9-7e33b5b34456
  spec:
    children: [plain]
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    observedGeneration: 1
remote:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    creationTimestamp: '2026-12-26T08:39:18Z'
    finalizers: [operator-app.io/notes]
    generation: 1
    labels: {controller: notes}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"operator-app.io/notes": {}
      manager: operator-app/notes
      operation: Update
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/notes
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec:
          .: {}
          f:children: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: remote
    namespace: released
    resourceVersion: '230'
    uid: 8bfa4ec1-d5d1-44a2-ae74-73dcc90b2773
  spec:
    children: [away]
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    observedGeneration: 1
reader:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    creationTimestamp: '2026-12-26T08:39:18Z'
    finalizers: [operator-app.io/sites]
    generation: 1
    labels: {controller: sites}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:finalizers:
            .: {}
            v:"operator-app.io/sites": {}
      manager: operator-app/sites
      operation: Update
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:flags:
            .: {}
            f:a/b c:
              .: {}
              f:on: {}
              f:sizes: {}
            f:colour: {}
          f:observedGeneration: {}
      manager: operator-app/sites
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec:
          .: {}
          f:announce: {}
          f:flags: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: reader
    namespace: released
    resourceVersion: '265'
    uid: 6bcab5ed-1d6e-4aa4-a344-97bc1443281c
  spec: {announce: Hello., flags: true}
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    flags:
      a/b c:
        'on': true
        sizes: [1, 2.5]
      colour: grün
    observedGeneration: 1
paused:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    creationTimestamp: '2026-12-26T08:39:18Z'
    generation: 1
    labels: {controller: notes}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/notes
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: paused
    namespace: released
    resourceVersion: '247'
    uid: 35ba3509-3378-4e4b-a39b-760ef6d2b0e1
  spec: {}
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    observedGeneration: 1
annotated:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    annotations: {operator-app.io/paused: 'true'}
    creationTimestamp: '2026-12-26T08:39:18Z'
    generation: 1
    labels: {controller: notes}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/notes
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:operator-app.io/paused: {}
          f:labels:
            .: {}
            f:controller: {}
        f:spec: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: annotated
    namespace: released
    resourceVersion: '261'
    uid: ac40baed-994e-46d9-8953-4994e408d987
  spec: {}
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    observedGeneration: 1
waiting:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    creationTimestamp: '2026-12-26T08:39:18Z'
    generation: 1
    labels: {controller: notes}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/notes
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec:
          .: {}
          f:wait: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: waiting
    namespace: released
    resourceVersion: '255'
    uid: 8e10a106-79c3-46f2-b792-0d30ef680849
  spec: {wait: Not yet.}
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: Not yet., observedGeneration: 1, reason: Waiting, status: 'False',
      type: Ready}
    observedGeneration: 1
stalled:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    creationTimestamp: '2026-12-26T08:39:18Z'
    generation: 1
    labels: {controller: notes}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/notes
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec:
          .: {}
          f:stall: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: stalled
    namespace: released
    resourceVersion: '256'
    uid: 211f7125-705d-48ea-9755-2377daf923b7
  spec: {stall: Never.}
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: Never., observedGeneration: 1, reason: Terminal, status: 'False',
      type: Ready}
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: Never., observedGeneration: 1, reason: Terminal, status: 'True',
      type: Stalled}
    observedGeneration: 1
halted:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    creationTimestamp: '2026-12-26T08:39:18Z'
    generation: 1
    labels: {controller: stopped}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/stopped
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: halted
    namespace: released
    resourceVersion: '234'
    uid: c263861b-a775-4440-b8ae-3cc1e9dff007
  spec: {}
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    observedGeneration: 1
slow:
  apiVersion: test.example.com/v1
  kind: Widget
  metadata:
    creationTimestamp: '2026-12-26T08:39:18Z'
    generation: 1
    labels: {controller: limited}
    managedFields:
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:attempt: {}
          f:conditions: {}
          f:observedGeneration: {}
      manager: operator-app/limited
      operation: Update
      subresource: status
      time: '2026-12-26T08:39:18Z'
    - apiVersion: test.example.com/v1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:controller: {}
        f:spec: {}
      manager: test
      operation: Update
      time: '2026-12-26T08:39:18Z'
    name: slow
    namespace: released
    resourceVersion: '232'
    uid: 2b4f80c7-6479-49b2-95c0-bc0a3ef75aad
  spec: {}
  status:
    attempt: 1
    conditions:
    - {lastTransitionTime: '2026-12-26T08:39:18Z', message: '', observedGeneration: 1, reason: Reconciled, status: 'True',
      type: Ready}
    observedGeneration: 1
deleted-created:
  metadata:
    name: deleted-created
    namespace: released
    uid: 389d5dc6-49cb-425e-bd05-5c0e12003fa1
    resourceVersion: '236'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/deleted","uid":"948e6de4-95e5-4c2d-86dc-dea07b4e7e70","child":"ConfigMap/released/deleted-created","via":"create","keep":false,"desired":"71739d2dcab0"}'}
    ownerReferences:
    - {apiVersion: test.example.com/v1, kind: Widget, name: deleted, uid: 948e6de4-95e5-4c2d-86dc-dea07b4e7e70, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: operator-app/sites
      operation: Update
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:text: {}
        f:metadata:
          f:annotations:
            .: {}
            f:operator-app.io/owner: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"948e6de4-95e5-4c2d-86dc-dea07b4e7e70"}: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
deleted-kept:
  metadata:
    name: deleted-kept
    namespace: released
    uid: e5b4fbc7-ddaa-425e-b1da-9274638cbaf3
    resourceVersion: '239'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/deleted","uid":"948e6de4-95e5-4c2d-86dc-dea07b4e7e70","child":"ConfigMap/released/deleted-kept","via":"apply","keep":true,"desired":"79fd1c87f9c0"}'}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
deleted-plain:
  metadata:
    name: deleted-plain
    namespace: released
    uid: 15d23137-d13f-42a9-9605-a7987f759180
    resourceVersion: '226'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/deleted","uid":"948e6de4-95e5-4c2d-86dc-dea07b4e7e70","child":"ConfigMap/released/deleted-plain","via":"apply","keep":false,"desired":"0bf337570b42"}'}
    ownerReferences:
    - {apiVersion: test.example.com/v1, kind: Widget, name: deleted, uid: 948e6de4-95e5-4c2d-86dc-dea07b4e7e70, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
          f:ownerReferences:
            k:{"uid":"948e6de4-95e5-4c2d-86dc-dea07b4e7e70"}: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
drifted-plain:
  metadata:
    name: drifted-plain
    namespace: released
    uid: d7ecbbfd-3f99-4b6b-bb76-65552572772e
    resourceVersion: '221'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"notes","primary":"released/drifted","uid":"cb828770-ce94-4c82-aba9-7e33b5b34456","child":"ConfigMap/released/drifted-plain","via":"apply","keep":false,"desired":"255bb183d84a"}'}
    ownerReferences:
    - {apiVersion: test.example.com/v1, kind: Widget, name: drifted, uid: cb828770-ce94-4c82-aba9-7e33b5b34456, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: operator-app/notes
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
          f:ownerReferences:
            k:{"uid":"cb828770-ce94-4c82-aba9-7e33b5b34456"}: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
pruned-created:
  metadata:
    name: pruned-created
    namespace: released
    uid: b6707ee2-f515-41d0-a5ef-3f3a491030f8
    resourceVersion: '222'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/pruned","uid":"a38ef1d2-c140-4017-a79b-5c2d34e522c6","child":"ConfigMap/released/pruned-created","via":"create","keep":false,"desired":"e457f9a6923e"}'}
    ownerReferences:
    - {apiVersion: test.example.com/v1, kind: Widget, name: pruned, uid: a38ef1d2-c140-4017-a79b-5c2d34e522c6, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: operator-app/sites
      operation: Update
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          .: {}
          f:text: {}
        f:metadata:
          f:annotations:
            .: {}
            f:operator-app.io/owner: {}
          f:ownerReferences:
            .: {}
            k:{"uid":"a38ef1d2-c140-4017-a79b-5c2d34e522c6"}: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
pruned-kept:
  metadata:
    name: pruned-kept
    namespace: released
    uid: 9aadc862-89f8-4877-aa6c-57b1610bfef1
    resourceVersion: '224'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/pruned","uid":"a38ef1d2-c140-4017-a79b-5c2d34e522c6","child":"ConfigMap/released/pruned-kept","via":"apply","keep":true,"desired":"6a77ef8bf649"}'}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
pruned-plain:
  metadata:
    name: pruned-plain
    namespace: released
    uid: 806b523c-9ed9-4504-959d-603f36289915
    resourceVersion: '217'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/pruned","uid":"a38ef1d2-c140-4017-a79b-5c2d34e522c6","child":"ConfigMap/released/pruned-plain","via":"apply","keep":false,"desired":"3e313f0baaf0"}'}
    ownerReferences:
    - {apiVersion: test.example.com/v1, kind: Widget, name: pruned, uid: a38ef1d2-c140-4017-a79b-5c2d34e522c6, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
          f:ownerReferences:
            k:{"uid":"a38ef1d2-c140-4017-a79b-5c2d34e522c6"}: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
repaired-plain:
  metadata:
    name: repaired-plain
    namespace: released
    uid: 333a9269-81ab-4bfb-af65-1dc1d8880705
    resourceVersion: '237'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/repaired","uid":"5317a0dd-a2cc-4fb5-85f9-af0fef865750","child":"ConfigMap/released/repaired-plain","via":"apply","keep":false,"desired":"d75ffea2ee72"}'}
    ownerReferences:
    - {apiVersion: test.example.com/v1, kind: Widget, name: repaired, uid: 5317a0dd-a2cc-4fb5-85f9-af0fef865750, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
          f:ownerReferences:
            k:{"uid":"5317a0dd-a2cc-4fb5-85f9-af0fef865750"}: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
deleted-away:
  metadata:
    name: deleted-away
    namespace: released-away
    uid: 6c0f19d1-d125-4259-9eaa-d8a792a75d65
    resourceVersion: '248'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/deleted","uid":"948e6de4-95e5-4c2d-86dc-dea07b4e7e70","child":"ConfigMap/released-away/deleted-away","via":"apply","keep":false,"desired":"c8303b041289"}'}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
pruned-away:
  metadata:
    name: pruned-away
    namespace: released-away
    uid: 0b7548a0-b4d9-4a29-86e2-326ef28e41a9
    resourceVersion: '240'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/pruned","uid":"a38ef1d2-c140-4017-a79b-5c2d34e522c6","child":"ConfigMap/released-away/pruned-away","via":"apply","keep":false,"desired":"7b7fadd8bcc7"}'}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
remote-away:
  metadata:
    name: remote-away
    namespace: released-away
    uid: 37147b12-606c-481f-a4c6-dafa89402a58
    resourceVersion: '225'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"notes","primary":"released/remote","uid":"8bfa4ec1-d5d1-44a2-ae74-73dcc90b2773","child":"ConfigMap/released-away/remote-away","via":"apply","keep":false,"desired":"28124b18ca01"}'}
    managedFields:
    - manager: operator-app/notes
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
repaired-away:
  metadata:
    name: repaired-away
    namespace: released-away
    uid: 5e94b0b0-a6f0-4ad6-a7b5-3b9305883220
    resourceVersion: '242'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/repaired","uid":"5317a0dd-a2cc-4fb5-85f9-af0fef865750","child":"ConfigMap/released-away/repaired-away","via":"apply","keep":false,"desired":"1a3a974b5bcd"}'}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
  data: {text: grüß dich}
  apiVersion: v1
  kind: ConfigMap
pruned-secret:
  metadata:
    name: pruned-secret
    namespace: released
    uid: 9907f13d-3075-4ef1-8333-0e8893399c07
    resourceVersion: '243'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/pruned","uid":"a38ef1d2-c140-4017-a79b-5c2d34e522c6","child":"Secret/released/pruned-secret","via":"apply","keep":false,"desired":"180650871b5c"}'}
    ownerReferences:
    - {apiVersion: test.example.com/v1, kind: Widget, name: pruned, uid: a38ef1d2-c140-4017-a79b-5c2d34e522c6, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
          f:ownerReferences:
            k:{"uid":"a38ef1d2-c140-4017-a79b-5c2d34e522c6"}: {}
  data: {text: Z3LDvMOfIGRpY2g=}
  type: Opaque
  apiVersion: v1
  kind: Secret
repaired-secret:
  metadata:
    name: repaired-secret
    namespace: released
    uid: d20d8825-92de-46ab-9e22-a321588970b8
    resourceVersion: '246'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/repaired","uid":"5317a0dd-a2cc-4fb5-85f9-af0fef865750","child":"Secret/released/repaired-secret","via":"apply","keep":false,"desired":"d7c0a7515524"}'}
    ownerReferences:
    - {apiVersion: test.example.com/v1, kind: Widget, name: repaired, uid: 5317a0dd-a2cc-4fb5-85f9-af0fef865750, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:data:
          f:text: {}
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
          f:ownerReferences:
            k:{"uid":"5317a0dd-a2cc-4fb5-85f9-af0fef865750"}: {}
  data: {text: Z3LDvMOfIGRpY2g=}
  type: Opaque
  apiVersion: v1
  kind: Secret
repaired-service:
  metadata:
    name: repaired-service
    namespace: released
    uid: 7e2fd5a2-cfd7-40d0-91a4-9a465f38e5fe
    resourceVersion: '249'
    creationTimestamp: '2026-12-26T08:39:18Z'
    annotations: {operator-app.io/owner: '{"controller":"sites","primary":"released/repaired","uid":"5317a0dd-a2cc-4fb5-85f9-af0fef865750","child":"Service/released/repaired-service","via":"apply","keep":false,"desired":"f0ff295a5f30"}'}
    ownerReferences:
    - {apiVersion: test.example.com/v1, kind: Widget, name: repaired, uid: 5317a0dd-a2cc-4fb5-85f9-af0fef865750, controller: true,
      blockOwnerDeletion: true}
    managedFields:
    - manager: operator-app/sites
      operation: Apply
      apiVersion: v1
      time: '2026-12-26T08:39:18Z'
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            f:operator-app.io/owner: {}
          f:ownerReferences:
            k:{"uid":"5317a0dd-a2cc-4fb5-85f9-af0fef865750"}: {}
        f:spec:
          f:clusterIP: {}
          f:ports:
            k:{"port":80,"protocol":"TCP"}:
              .: {}
              f:port: {}
  spec:
    ports:
    - {protocol: TCP, port: 80, targetPort: 80}
    clusterIP: None
    clusterIPs: [None]
    type: ClusterIP
    sessionAffinity: None
    ipFamilies: [IPv4, IPv6]
    ipFamilyPolicy: RequireDualStack
    internalTrafficPolicy: Cluster
  status:
    loadBalancer: {}
  apiVersion: v1
  kind: Service
