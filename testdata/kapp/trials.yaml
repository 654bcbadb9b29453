# A trial proves that one thing in surface.txt has its effect. It runs twice, with and without that thing.
#
#   run       davit's command line. The word in [brackets] is on trial. NAME=<file passes a file's text.
#   of        Or else the annotation or Config key on trial, which the other side renames in app.
#   app       The text of app.yaml.
#   shows     A regular expression that only the run with it matches; "hides", one that only the other matches;
#             "inert", one that both match. It is tried on the output, "exit N", and what "then" prints.
#   then      Commands to run afterwards, or "get OBJECT" or "cat FILE".
#   requests  Try it on the requests instead. "one after the other" is among them if the held ones did not overlap.
#   hold      Requests that take a second; "forbid" names those that are refused.
#   endless   A run may not end by itself.
#   given     Steps that prepare a namespace for each side: commands, or "create FILE", "await OBJECT", "patch OBJECT YAML",
#             "status OBJECT YAML" or "mark OBJECT", which gives it the label of cm/one. Without "given", a trial runs in the
#             shared namespace and must not write.
#
# $NS is the namespace, and $FAR is another.

files:
  shop.yaml: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: one, labels: {tier: web}}, data: {a: first, b: w, c: w, d: old}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: two}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: stale}}
    ---
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}
  quota.yaml: |
    {apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 1}}}
  next.yaml: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: one, labels: {tier: web}}, data: {a: first, b: w, c: w, d: new}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: fresh}}
  parts.yaml: |
    {apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: w}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: pull}, data: {.dockerconfigjson: ZmlsbGVk}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: theme, annotations: {kapp.k14s.io/versioned: ""}}, data: {colour: red}}
    ---
    {apiVersion: v1, kind: Pod, metadata: {name: talk}, spec: {containers: [
      {name: main, image: a, args: ["echo first; echo last;"]}, {name: side, image: a}]}}
  web.yaml: |
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {role: web}},
      template: {metadata: {labels: {role: web}}, spec: {containers: [{name: main, image: a}]}}}}
  crd.yaml: |
    {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.test},
      spec: {group: $NS.example.test, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true,
        storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
  strays.yaml: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: stray, annotations: {note: by-hand}}}
    ---
    {apiVersion: v1, kind: LimitRange, metadata: {name: lost, annotations: {kapp.k14s.io/identity: "v1;$NS//LimitRange/lost;v1"}}}
  one.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {a: old}}"
  robots.yaml: |
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}
    ---
    {apiVersion: v1, kind: ServiceAccount, metadata: {name: b}}
  far.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: $FAR}}"
  role.yaml: "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}"
  stuck.yaml: "{apiVersion: v1, kind: Pod, metadata: {name: stuck}, spec: {containers: [{name: main, image: never-ready}]}}"
  awaited.yaml: "{apiVersion: v1, kind: Secret, metadata: {name: awaited, annotations: {kapp.k14s.io/exists: ''}}}"
  # "last" has its turn a second after the start.
  later.yaml: |
    {apiVersion: v1, kind: Pod, metadata: {name: slow, annotations: {kapp.k14s.io/change-group: slow}},
      spec: {containers: [{name: main, image: a, args: [sleep 1]}]}}
    ---
    {apiVersion: v1, kind: Endpoints, metadata: {name: last, annotations: {kapp.k14s.io/change-rule: upsert after upserting slow}}}
  apps/left/a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: left}}"
  apps/right/a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: right}}"
  fewer/left/a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: left}}"

shared:
- create crd.yaml
- create strays.yaml
- deploy -y -a shop -f next.yaml --labels team=red
- deploy -y -a shop -f shop.yaml
- hand-back -y -a shop -f shop.yaml
- mark limitrange/lost
- deploy -y -a parts -f parts.yaml --wait-custom-resources=false
- "status widget/w {status: {observedGeneration: 0, conditions: [{type: Built, status: 'True'}]}}"
- deploy -y -a web -f web.yaml
- deploy -y -a apart -f far.yaml --app-namespace $FAR
- app-group deploy -y -g team -d apps

trials:

# Global flags and variables

- {run: "list --tty [--kubeconfig=other.kubeconfig]", shows: namespace 'elsewhere'}
- {run: "[KAPP_KUBECONFIG=other.kubeconfig] list --tty", shows: namespace 'elsewhere'}
- {run: "list --tty --kubeconfig=other.kubeconfig [--kubeconfig-context=second]", shows: namespace 'second'}
- {run: "[KAPP_KUBECONFIG_CONTEXT=second] list --tty --kubeconfig=other.kubeconfig", shows: namespace 'second'}
- {run: "list --tty [--kubeconfig-yaml=<other.kubeconfig]", shows: namespace 'elsewhere'}
- {run: "[KAPP_KUBECONFIG_YAML=<other.kubeconfig] list --tty", shows: namespace 'elsewhere'}
- {run: "[KAPP_NAMESPACE=$FAR] list", shows: ^apart}
- {run: "[KAPP_DEBUG_RESOURCE_WITH_HISTORY=true] deploy -a shop -f shop.yaml --diff-run", shows: 'configmap/one .*md5 matches \(true\)'}
- {run: "[KAPP_FQ_CONFIGMAP_NAMES=true] deploy -y -a app -f one.yaml", given: [], then: [get cm/app.apps.k14s.io], shows: 'k14s.io is \{'}
- {run: "[FORCE_COLOR=1] list --tty", shows: '\x1b\[1mApps'}
- {run: "FORCE_COLOR=1 list --tty [--color=false]", hides: '\x1b\['}
- {run: "app-change garbage-collect -a shop --tty [--yes]", shows: "Kept 2, deleted 0"}
- {run: "list [--json]", shows: '"name": "shop"'}
- {run: "list [--column=label]", shows: '^kapp.k14s.io/app=\d+\t$'}
- {run: "deploy -a new -f later.yaml --diff-run [--warnings=false]", hides: Endpoints is deprecated}
- {run: "list [--debug]", shows: '\[DEBUG\].*configmaps'}
- {run: "inspect -a shop --kube-api-burst=1 [--kube-api-qps=0.001]", endless: true, hides: exit 0}
- {run: "inspect -a shop --kube-api-qps=0.001 [--kube-api-burst=1]", endless: true, hides: exit 0}
- {run: "version [--profile=heap]", then: [cat profile.pprof], shows: 'holds "\\x1f'}
- {run: "version --profile=heap [--profile-output=heap.out]", then: [cat heap.out], shows: 'holds "\\x1f'}
- {run: "version [--tty]", shows: ^Succeeded}
- {run: "deploy-config [--tty]", shows: ^Succeeded}

# deploy

- {run: "deploy -f next.yaml --diff-run [--app=shop]", shows: 2 update}
- {run: "deploy -a new -f one.yaml --diff-run [--namespace=$FAR]", shows: ^$FAR +one}
- {run: "deploy -a apart -f far.yaml --diff-run [--app-namespace=$FAR]", shows: "Op: +0 create, 0 delete, 0 update"}
- {run: "deploy -a new -f far.yaml --diff-run --filter-kind=ClusterRole [--file=role.yaml]", shows: 1 create}
- {run: "deploy -a new -f robots.yaml --diff-run [--sort=false]", inert: 2 create}
- {run: "deploy -a new -f shop.yaml --diff-run [--prev-app=shop]", shows: "Op: +0 create, 0 delete, 0 update"}
- {run: "deploy -a shop -f next.yaml --diff-run [--patch]", shows: "0 delete, 2 update"}
- {run: "deploy -a new -f robots.yaml --diff-run [--into-ns=$FAR]", shows: ^$FAR +a}
- {run: "deploy -a new -f robots.yaml --diff-run [--map-ns=$NS=$FAR]", shows: ^$FAR +a}
- {run: "deploy -a new -f role.yaml --diff-run [--allow-check]", shows: Cluster level resource .* is not allowed}
- {run: "deploy -a new -f role.yaml --diff-run --allow-check [--allow-cluster]", shows: exit 0}
- {run: "deploy -a apart --app-namespace=$FAR -f far.yaml --diff-run --allow-check [--allow-ns=$FAR]", shows: exit 0}
- {run: "deploy -a apart --app-namespace=$FAR -f far.yaml --diff-run --allow-check [--allow-all-ns]", shows: exit 0}
- {run: "deploy -y -a app -f one.yaml [--labels=team=red]", given: [], then: [get cm/app], shows: '"team":"red"'}
- {run: "deploy -y -a app -f one.yaml [--app-changes-max-to-keep=0]", given: [], then: [app-change list -a app], hides: ^app-change-}
- {run: "deploy -a shop -f shop.yaml [--app-metadata-file-output=spec.json]", then: [cat spec.json], shows: holds .*labelValue}
- run: deploy -a new -f app.yaml --diff-run --diff-changes-yaml [--default-label-scoping-rules=false]
  app: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {selector: {matchLabels: {role: d}},
    template: {metadata: {labels: {role: d}}, spec: {containers: [{name: main, image: a}]}}}}"
  hides: &scoped 'matchLabels:\n +kapp.k14s.io/app:'
- {run: "deploy -a new -f strays.yaml --filter-name=stray --diff-run [--existing-non-labeled-resources-check=false]", hides: 1 update}
- run: deploy -a new -f app.yaml --diff-run --validate=false [--existing-non-labeled-resources-check-concurrency=1]
  app: |
    {apiVersion: v1, kind: Secret, metadata: {name: a}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: b}}
  given: []
  hold: get secrets
  requests: true
  shows: one after the other
- run: deploy -y -a app -f app.yaml [--logs=false]
  app: "{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {kapp.k14s.io/deploy-logs: ''}},
    spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}"
  given: []
  hides: &logged '^logs \| p > main \| main started'
- run: deploy -y -a app -f app.yaml [--logs-all]
  app: "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}"
  given: []
  shows: *logged
- {run: "deploy -a new -f robots.yaml [--preflight=PermissionValidation]", requests: true, shows: selfsubjectaccessreviews}
- {run: "deploy -a shop -f app.yaml --diff-run [--dangerous-allow-empty-list-of-resources]", shows: 4 delete}
- {run: "deploy -a new -f one.yaml --diff-run [--dangerous-override-ownership-of-existing-resources]", shows: 1 update}
- {run: "deploy -a new -f one.yaml --diff-run [--dangerous-ownership-override-allowed-apps=shop]", shows: 1 update}
- {run: "deploy -a new -f one.yaml --diff-run [--ownership-override-allowed-apps=shop]", shows: 1 update}
- {run: "deploy -a shop -f shop.yaml --diff-run [--dangerous-disable-gk-scoping]", shows: lost +LimitRange .* delete}
- {run: "deploy -a shop -f next.yaml --diff-run [--filter-name=one]", shows: "0 delete, 1 update"}
- {run: "deploy -a shop -f shop.yaml --diff-run [--dangerous-scope-to-fallback-allowed-namespaces]", requests: true, hides: /api/v1/secrets}
- {run: "deploy -a shop -f shop.yaml [--tty=false]", hides: ^Succeeded}

# The diff

- {run: "deploy -a shop -f next.yaml [--diff-run]", shows: exit 0}
- {run: "deploy -a shop -f next.yaml --diff-run [--diff-changes]", shows: ^@@ update configmap/one}
- {run: "deploy -a shop -f next.yaml --diff-run [--diff-changes-yaml]", shows: "^# update: configmap/one"}
- {run: "deploy -a shop -f next.yaml --diff-run -c [--diff-context=-1]", shows: "a: first"}
- {run: "deploy -a shop -f next.yaml --diff-run -c [--diff-line-numbers=false]", shows: '^\+   d: new'}
- {run: "deploy -a shop -f next.yaml --diff-run -c [--diff-mask=false]", shows: "password: ZnJlc2g="}
- {run: "deploy -a shop -f next.yaml --diff-run [--diff-summary=false]", hides: ^Wait to}
- {run: "deploy -a shop -f shop.yaml [--diff-against-last-applied=false]", requests: true, shows: update .*/configmaps/one}
- {run: "deploy -a shop -f next.yaml --diff-run -c [--diff-anchored]", inert: "d: new"}
- {run: "deploy -a shop -f next.yaml --diff-run [--diff-exit-status]", shows: exit 3}
- {run: 'deploy -a shop -f next.yaml --diff-run [--diff-filter={"ops":["delete"]}]', shows: "2 delete, 0 update"}
- {run: "deploy -a shop -f next.yaml [--diff-ui-alpha]", shows: '(?s)^flowchart.*exit 0'}

# Applying and waiting

- {run: "deploy -y -a app -f robots.yaml --validate=false [--apply-concurrency=1]", given: [], hold: create serviceaccounts, requests: true, shows: one after the other}
- {run: "deploy -a shop -f next.yaml --diff-run [--wait-concurrency=1]", inert: 2 reconcile}
- {run: "deploy -y -a app -f awaited.yaml [--apply-timeout=100ms]", given: [], endless: true, shows: timed out waiting after 100ms}
- run: deploy -y -a app -f awaited.yaml [--apply-check-interval=1ms]
  given: []
  forbid: watch secrets
  endless: true
  requests: true
  shows: '(?s)(secrets.*){60}'
- {run: "deploy -a shop -f next.yaml --diff-run [--apply-default-update-strategy=always-replace]", shows: one .* always replace}
- {run: "deploy -a shop -f shop.yaml [--apply-exit-status]", shows: exit 2}
- run: deploy -y -a app -f app.yaml -f later.yaml --validate=false [--exit-early-on-apply-error=false]
  app: "{apiVersion: v1, kind: Service, metadata: {name: bad}}"
  given: []
  shows: create endpoints/last
- run: deploy -y -a app -f app.yaml -f later.yaml --validate=false [--exit-early-on-wait-error=false]
  app: |
    {apiVersion: v1, kind: Pod, metadata: {name: bad}, spec: {restartPolicy: Never, containers: [{name: main, image: a, args: [exit 1]}]}}
  given: []
  shows: create endpoints/last
- {run: "deploy -a new -f robots.yaml --diff-run [--wait=false]", shows: "Wait to: 0 reconcile, 0 delete, 2 noop"}
- {run: "deploy -y -a app -f stuck.yaml [--wait-timeout=100ms]", given: [], endless: true, shows: Timed out waiting after 100ms for resources}
- {run: "deploy -y -a app -f stuck.yaml [--wait-resource-timeout=100ms]", given: [], endless: true, shows: Resource timed out waiting after 100ms}
- run: deploy -y -a app -f stuck.yaml [--wait-check-interval=1ms]
  given: []
  forbid: watch pods
  endless: true
  requests: true
  shows: '(?s)(pods.*){60}'
- {run: "deploy -a web -f robots.yaml --diff-run --dangerous-disable-gk-scoping [--wait-ignored]", shows: ReplicaSet .* delete}

# delete

- {run: "delete --diff-run [--app=shop]", shows: 5 delete}
- {run: "delete -a new --diff-run [--prev-app=shop]", shows: 5 delete}
- {run: "delete -a shop --diff-run [--filter-kind=Secret]", shows: " 1 delete"}
- {run: "delete -a shop --diff-run [--diff-changes]", shows: ^@@ delete configmap/one}
- {run: "delete -a shop --diff-run [--diff-exit-status]", shows: exit 3}
- {run: "delete -a web --diff-run [--apply-ignored]", shows: "Op: +0 create, 3 delete"}
- {run: "delete -a web --diff-run [--wait-ignored=false]", hides: ReplicaSet}
- {run: "delete -a absent [--tty=false]", hides: does not exist}
- {run: "delete -a shop --diff-run [--dangerous-scope-to-fallback-allowed-namespaces]", requests: true, hides: /api/v1/secrets}

# inspect, and the filters

- {run: "inspect [--app=shop]", shows: robot}
- {run: "inspect -a web [--tree]", shows: ' L\.\. web-'}
- {run: "inspect -a web [--status]", shows: "availableReplicas: 1"}
- {run: "inspect -a shop [--raw]", shows: "password: c3RhbGU="}
- {run: "inspect -a shop --raw [--managed-fields]", shows: "managedFields:"}
- {run: "inspect -a shop [--tty]", shows: ^5 resources}
- {run: "inspect -a shop [--dangerous-scope-to-fallback-allowed-namespaces]", requests: true, hides: /api/v1/secrets}
- {run: "inspect -a shop --tty [--filter-age=1h+]", shows: ^0 resources}
- {run: "tools inspect -f shop.yaml --tty [--filter-kind=Config*]", shows: ^2 resources}
- {run: "tools inspect -f shop.yaml -f far.yaml [--filter-ns=$FAR]", hides: robot}
- {run: "tools inspect -f shop.yaml --tty [--filter-name=%o]", shows: ^1 resources}
- {run: "tools inspect -f shop.yaml --tty [--filter-kind-name=Secret/key]", shows: ^1 resources}
- {run: "inspect -a shop --tty [--filter-kind-ns=ConfigMap/$NS]", shows: ^2 resources}
- {run: "inspect -a shop --tty [--filter-kind-ns-name=ConfigMap/$NS/two]", shows: ^1 resources}
- {run: "tools inspect -f shop.yaml --tty [--filter-labels=tier=web]", shows: ^1 resources}
- {run: 'tools inspect -f shop.yaml --tty [--filter={"not":{"resource":{"kinds":["Secret"]}}}]', shows: ^3 resources}

# The other commands

- {run: "list [--namespace=$FAR]", shows: ^apart}
- {run: "list [--all-namespaces]", shows: ^$FAR *\tapart}
- {run: "list [--filter-age=1h+]", hides: ^shop}
- {run: "list --tty [--filter-labels=team=red]", shows: ^1 apps}
- {run: "list [--tty]", shows: ^Apps in namespace}
- {run: "rename --new-name=next --tty [--app=shop]", shows: Renaming 'shop'}
- {run: "rename -a shop --new-name=next [--tty]", shows: Renaming 'shop'}
- {run: "rename -y -a app [--new-name=next]", given: [deploy -y -a app -f one.yaml], then: [list], shows: ^next}
- {run: "rename -a shop --new-name=next --tty [--new-namespace=$FAR]", shows: 'to ''next'' \(namespace: $FAR\)'}
- {run: "label [--app=shop]", shows: ^kapp.k14s.io/app=}
- {run: "label -a shop [--tty]", shows: ^Succeeded}
- {run: "logs [--app=parts]", shows: '^talk > main \| first'}
- {run: "logs -a parts [--follow]", endless: true, hides: exit 0}
- {run: "logs -a parts [--lines=1]", hides: first}
- {run: "logs -a parts [--pod-name=other*]", hides: ^talk}
- {run: "logs -a parts [--container-name=side]", hides: main}
- {run: "logs -a parts [--container-tag=false]", shows: ^first}
- {run: "logs -a parts [--tty]", shows: starting tailing}
- {run: "app-change list [--app=shop]", shows: ^shop-change-}
- {run: "app-change list -a shop [--before=2001-01-01]", hides: ^shop-change-}
- {run: "app-change list -a shop [--after=2201-01-01]", hides: ^shop-change-}
- {run: "app-change list -a shop [--tty]", shows: ^2 app changes}
- {run: "app-change garbage-collect -y [--app=shop]", shows: exit 0}
- {run: "app-change garbage-collect -y -a shop [--tty]", shows: ^Kept 2}
- {run: "app-change garbage-collect -y -a app [--max=0]", given: [deploy -y -a app -f one.yaml], then: [app-change list -a app], hides: ^app-change-}
- {run: "app-group deploy -d apps [--group=team]", shows: deploying app 'team-right'}
- {run: "app-group deploy -g team [--directory=apps]", shows: deploying app 'team-right'}
- {run: "app-group deploy -g team -d apps --diff-run [--namespace=$FAR]", shows: ^$FAR +left}
- {run: "app-group deploy -g team -d apps --diff-run [--app-namespace=$FAR]", shows: 'team-left'' \(namespace: $FAR\)'}
- {run: "app-group deploy -g team -d apps --diff-run [--into-ns=$FAR]", shows: ^$FAR +left}
- {run: "app-group deploy -g team -d fewer --diff-run [--diff-exit-status]", shows: exit 3}
- {run: "app-group deploy -g team -d apps [--apply-exit-status]", shows: exit 2}
- {run: "app-group deploy -g team -d apps --diff-run --into-ns=$FAR [--filter-ns=$FAR]", hides: 1 delete}
- {run: "app-group deploy -g team -d fewer --diff-run [--delete-wait=false]", shows: "Wait to: 0 reconcile, 0 delete, 1 noop"}
- run: app-group deploy -g old -d fewer --diff-run [--delete-wait-ignored=false]
  given: [deploy -y -a old-web -f web.yaml --labels kapp.k14s.io/app-group=old]
  hides: ReplicaSet
- {run: "app-group delete --diff-run [--group=team]", shows: deleting app 'team-right'}
- {run: "app-group delete -g team --diff-run [--namespace=$FAR]", hides: deleting app}
- {run: "app-group delete -g team --diff-run [--app-namespace=$FAR]", hides: deleting app}
- {run: "app-group delete -g team --diff-run [--diff-changes]", shows: ^@@ delete configmap/left}
- {run: "app-group delete -g team --diff-run [--diff-summary=false]", hides: ^Wait to}
- {run: "app-group delete -g team --diff-run [--wait=false]", shows: "Wait to: 0 reconcile, 0 delete, 1 noop"}
- {run: "tools diff --file2=shop.yaml [--file=next.yaml]", shows: one .*update}
- {run: "tools diff -f next.yaml [--file2=shop.yaml]", shows: one .*update}
- {run: "tools diff -f next.yaml --file2=shop.yaml [--changes]", shows: "d: new"}
- {run: "tools diff -f next.yaml --file2=shop.yaml -c [--context=-1]", shows: "a: first"}
- {run: "tools diff -f next.yaml [--tty]", shows: ^Changes}
- {run: "tools inspect -f shop.yaml [--sort=false]", shows: '(?s)two.*key'}
- {run: "tools inspect -f shop.yaml [--raw]", shows: "password: stale"}
- {run: "tools inspect -f shop.yaml [--tty]", shows: ^Resources in file}
- {run: "tools list-labels [--accessor=annotations]", shows: ^note *\t}
- {run: "tools list-labels [--values]", shows: ^tier *\tweb}
- {run: "tools list-labels [--tty]", shows: ^Labels}
- {run: "tools list-labels [--file=absent.yaml]", inert: ^tier}
- {run: "service-account list [--app=shop]", shows: robot}
- {run: "service-account list -a shop [--tty]", shows: ^1 service accounts}
- {run: "config-map list [--app=shop]", shows: one}
- {run: "config-map list -a shop [--values]", shows: first}
- {run: "config-map list -a shop [--tty]", shows: ^5 config map items}

# Annotations

- of: kapp.k14s.io/change-group
  app: &ordered |
    {apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {kapp.k14s.io/change-group: early}}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: b, annotations: {kapp.k14s.io/change-rule.own: upsert after upserting early}}}
  run: &graph deploy -a new -f app.yaml --diff-ui-alpha
  shows: "-->"
- {of: kapp.k14s.io/change-rule, app: *ordered, run: *graph, shows: "-->"}
- of: kapp.k14s.io/disable-default-change-group-and-rules
  app: |
    {apiVersion: v1, kind: Namespace, metadata: {name: $NS}}
    ---
    {apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {kapp.k14s.io/disable-default-change-group-and-rules: ""}}}
  run: *graph
  hides: "-->"
- of: "kapp.k14s.io/create-strategy: fallback-on-update"
  app: "{apiVersion: v1, kind: ConfigMap, metadata: {name: one, annotations: {kapp.k14s.io/create-strategy: fallback-on-update}}, data: {a: new}}"
  given: [create one.yaml]
  run: &unchecked deploy -y -a app -f app.yaml --existing-non-labeled-resources-check=false
  then: [get cm/one]
  shows: '"a":"new"'
- of: "kapp.k14s.io/create-strategy: fallback-on-update-or-noop"
  app: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: one, annotations: {kapp.k14s.io/create-strategy: fallback-on-update-or-noop}}}
    ---
    {apiVersion: kapp.k14s.io/v1alpha1, kind: Config, rebaseRules: [
      {path: [metadata, annotations, kapp.k14s.io/noop], type: copy, sources: [existing], resourceMatchers: [{allMatcher: {}}]}]}
  given: [create one.yaml, "patch cm/one {metadata: {annotations: {kapp.k14s.io/noop: ''}}}"]
  run: *unchecked
  then: [get cm/one]
  shows: '(?s)exit 0.*"a":"old"'
- of: "kapp.k14s.io/update-strategy: fallback-on-replace"
  app: "{apiVersion: v1, kind: ConfigMap, metadata: {name: one, annotations: {kapp.k14s.io/update-strategy: fallback-on-replace}}, data: {a: new}}"
  given: [create one.yaml, "patch cm/one {immutable: true}"]
  run: &deploy deploy -y -a app -f app.yaml
  then: [get cm/one]
  shows: '"a":"new"'
- of: "kapp.k14s.io/update-strategy: always-replace"
  app: "{apiVersion: v1, kind: ConfigMap, metadata: {name: one, annotations: {kapp.k14s.io/update-strategy: always-replace}}}"
  given: [create one.yaml]
  run: *deploy
  requests: true
  shows: delete .*/configmaps/one
- of: "kapp.k14s.io/update-strategy: skip"
  app: "{apiVersion: v1, kind: ConfigMap, metadata: {name: one, annotations: {kapp.k14s.io/update-strategy: skip}}, data: {a: new}}"
  given: [create one.yaml]
  run: *deploy
  then: [get cm/one]
  shows: '(?s)exit 0.*"a":"old"'
- of: "kapp.k14s.io/delete-strategy: orphan"
  app: "{apiVersion: v1, kind: ConfigMap, metadata: {name: one, annotations: {kapp.k14s.io/delete-strategy: orphan}}}"
  given: [*deploy]
  run: deploy -y -a app -f robots.yaml
  then: [get cm/one]
  shows: kapp.k14s.io/orphaned
- of: kapp.k14s.io/versioned
  app: "{apiVersion: v1, kind: ConfigMap, metadata: {name: theme, annotations: {kapp.k14s.io/versioned: ''}}, data: {colour: blue}}"
  run: &patchParts deploy -a parts -f app.yaml --patch --diff-run -c
  shows: create configmap/theme-ver-2
- of: kapp.k14s.io/versioned-keep-original
  app: "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kapp.k14s.io/versioned: '', kapp.k14s.io/versioned-keep-original: ''}}}"
  run: &preview deploy -a new -f app.yaml --diff-run --diff-changes-yaml
  shows: 2 create
- of: kapp.k14s.io/num-versions
  app: "{apiVersion: v1, kind: ConfigMap, metadata: {name: theme, annotations: {kapp.k14s.io/versioned: '', kapp.k14s.io/num-versions: '1'}}}"
  run: deploy -a parts -f app.yaml --diff-run
  shows: theme-ver-1 .* delete
- of: kapp.k14s.io/versioned-explicit-ref
  app: |
    {apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kapp.k14s.io/versioned: ''}}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {kapp.k14s.io/versioned-explicit-ref: '{apiVersion: v1, kind: Secret, name: s}'}}}
  run: *preview
  shows: "kind: Secret\n +name: s-ver-1"
- of: kapp.k14s.io/nonce
  app: "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kapp.k14s.io/nonce: ''}}}"
  given: [*deploy]
  run: &again deploy -a app -f app.yaml --diff-run
  shows: 1 update
- of: kapp.k14s.io/renew-duration
  app: "{apiVersion: v1, kind: ConfigMap, metadata: {name: two, annotations: {kapp.k14s.io/renew-duration: 1ms}}}"
  run: &patchShop deploy -a shop -f app.yaml --patch --diff-run -c
  shows: '\+ +kapp.k14s.io/last-renewed-time'
- {of: kapp.k14s.io/exists, app: "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kapp.k14s.io/exists: ''}}}", run: *preview, shows: 1 exists}
- {of: kapp.k14s.io/noop, app: "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kapp.k14s.io/noop: ''}}}", run: *preview, shows: 0 create}
- of: kapp.k14s.io/owned-for-deletion
  app: "{apiVersion: v1, kind: Secret, metadata: {name: made, annotations: {kapp.k14s.io/owned-for-deletion: ''}}}"
  given: [deploy -y -a app -f one.yaml, create app.yaml, mark secret/made]
  run: delete -a app --diff-run
  shows: "Op: +0 create, 2 delete"
- of: kapp.k14s.io/disable-original
  app: "{apiVersion: v1, kind: ConfigMap, metadata: {name: one, annotations: {kapp.k14s.io/disable-original: ''}}}"
  given: [*deploy]
  run: hand-back -y -a app -f app.yaml
  then: [get cm/one]
  hides: original-diff-md5
- of: kapp.k14s.io/disable-wait
  app: "{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kapp.k14s.io/disable-wait: ''}}}"
  run: *preview
  shows: "Wait to: 0 reconcile"
- of: kapp.k14s.io/disable-associated-resources-wait
  app: "{apiVersion: batch/v1, kind: Job, metadata: {name: j, annotations: {kapp.k14s.io/disable-associated-resources-wait: ''}},
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: never-ready}]}}}}"
  given: []
  run: *deploy
  endless: true
  requests: true
  hides: pods\?.*association
- of: kapp.k14s.io/apps-v1-deployment-wait-minimum-replicas-available
  # The quota has room for one pod of the two. It holds only once it has a status.
  app: |
    {apiVersion: apps/v1, kind: Deployment, metadata: {name: d, annotations: {kapp.k14s.io/apps-v1-deployment-wait-minimum-replicas-available: 50%}},
      spec: {replicas: 2, selector: {matchLabels: {role: d}}, template: {metadata: {labels: {role: d}}, spec: {containers: [{name: main, image: a}]}}}}
  given: [create quota.yaml, "status quota/q {status: {hard: {pods: 1}, used: {pods: 0}}}"]
  run: *deploy
  endless: true
  shows: exit 0
- of: kapp.k14s.io/disable-default-ownership-label-rules
  app: "{apiVersion: batch/v1, kind: Job, metadata: {name: j, annotations: {kapp.k14s.io/disable-default-ownership-label-rules: ''}},
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}}}"
  run: *preview
  hides: 'template:\n +metadata:\n +labels:\n +kapp.k14s.io/app:'
- of: kapp.k14s.io/disable-default-label-scoping-rules
  app: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, annotations: {kapp.k14s.io/disable-default-label-scoping-rules: ''}},
    spec: {selector: {matchLabels: {role: d}}, template: {metadata: {labels: {role: d}}, spec: {containers: [{name: main, image: a}]}}}}"
  run: *preview
  hides: *scoped
- of: kapp.k14s.io/disable-label-scoping
  app: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, annotations: {kapp.k14s.io/disable-label-scoping: ''}},
    spec: {selector: {matchLabels: {role: d}}, template: {metadata: {labels: {role: d}}, spec: {containers: [{name: main, image: a}]}}}}"
  run: *preview
  hides: *scoped
- of: kapp.k14s.io/disable-default-secretgen-rebase-rules
  app: "{apiVersion: v1, kind: Secret, data: {.dockerconfigjson: e30=}, metadata: {name: pull,
    annotations: {secretgen.carvel.dev/image-pull-secret: '', kapp.k14s.io/disable-default-secretgen-rebase-rules: ''}}}"
  run: *patchParts
  shows: '\+ +\.dockerconfigjson'
- of: "kapp.k14s.io/deploy-logs: for-new"
  app: "{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {kapp.k14s.io/deploy-logs: for-new}},
    spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}"
  given: []
  run: *deploy
  shows: *logged
- of: "kapp.k14s.io/deploy-logs: for-existing"
  app: "{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {kapp.k14s.io/deploy-logs: for-existing}},
    spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}"
  given: [*deploy]
  run: deploy -y -a app -f app.yaml -f one.yaml
  shows: *logged
- of: "kapp.k14s.io/deploy-logs: for-new-or-existing"
  app: "{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {kapp.k14s.io/deploy-logs: for-new-or-existing}},
    spec: {restartPolicy: Never, containers: [{name: main, image: a}]}}"
  given: []
  run: *deploy
  shows: *logged
- of: kapp.k14s.io/deploy-logs-container-names
  app: "{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {kapp.k14s.io/deploy-logs-container-names: side}},
    spec: {restartPolicy: Never, containers: [{name: main, image: a}, {name: side, image: a}]}}"
  given: []
  run: deploy -y -a app -f app.yaml --logs-all
  hides: *logged
- of: kapp.k14s.io/config
  app: |
    {apiVersion: v1, kind: ConfigMap, metadata: {name: rules, labels: {kapp.k14s.io/config: ''}},
      data: {config.yml: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, additionalLabels: {team: red}}"}}
  run: *preview
  shows: "^    team: red"

# Rules

- of: minimumRequiredVersion
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, minimumRequiredVersion: 0.65.0}"
  run: &changeShop deploy -a shop -f next.yaml -f app.yaml --patch --diff-run -c
  shows: minimum required version '0.65.0'
- of: rebaseRules
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, rebaseRules: [{path: [data, d], type: copy, sources: [existing, new],
    resourceMatchers: [{allMatcher: {}}]}]}"
  run: *changeShop
  hides: "d: new"
- of: paths
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, rebaseRules: [{paths: [[data, a], [data, b]], type: remove,
    resourceMatchers: [{allMatcher: {}}]}]}"
  run: *changeShop
  shows: '- +a: first\n.*- +b: w'
- of: overlayContractV1
  app: |
    apiVersion: kapp.k14s.io/v1alpha1
    kind: Config
    rebaseRules:
    - resourceMatchers: [{apiGroupKindMatcher: {kind: ConfigMap}}]
      ytt:
        overlayContractV1:
          overlay.yml: |
            #@ load("@ytt:overlay", "overlay")
            #@ load("@ytt:data", "data")
            #@overlay/match by=overlay.all
            ---
            data:
              d: #@ data.values.existing.data.d + "-" + data.values.new.data.d + "-" + data.values._current.data.a
  run: *changeShop
  shows: "d: old-new-first"
- of: ownershipLabelRules
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, ownershipLabelRules: [{path: [metadata, annotations], resourceMatchers: [{allMatcher: {}}]}]}"
  run: *changeShop
  shows: '\+ +kapp.k14s.io/association'
- of: labelScopingRules
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, labelScopingRules: [{path: [metadata, annotations], resourceMatchers: [{allMatcher: {}}]}]}"
  run: deploy -a new -f strays.yaml -f app.yaml --filter-name=stray --diff-run --diff-changes-yaml
  shows: &scopedNote 'kapp.k14s.io/app: .*\n(.*identity.*\n)? +note: by-hand'
- of: isDefault
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, labelScopingRules: [{path: [metadata, annotations], isDefault: true,
    resourceMatchers: [{allMatcher: {}}]}]}"
  run: deploy -a new -f strays.yaml -f app.yaml --filter-name=stray --diff-run --diff-changes-yaml --default-label-scoping-rules=false
  hides: *scopedNote
- of: additionalLabels
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, additionalLabels: {team: red}}"
  run: *changeShop
  shows: '\+ +team: red'
- of: templateRules
  app: &templated |
    {apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {kapp.k14s.io/versioned: ''}}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {uses: s}}
    ---
    {apiVersion: kapp.k14s.io/v1alpha1, kind: Config, templateRules: [{resourceMatchers: [{allMatcher: {}}],
      affectedResources: {objectReferences: [{path: [data], nameKey: uses, resourceMatchers: [{allMatcher: {}}]}]}}]}
  run: *preview
  shows: "uses: s-ver-1"
- {of: nameKey, app: *templated, run: *preview, shows: "uses: s-ver-1"}
- of: diffMaskRules
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, diffMaskRules: [{path: [data], resourceMatchers: [{allMatcher: {}}]}]}"
  run: *changeShop
  shows: " d: <-- value not shown"
- of: diffAgainstLastAppliedFieldExclusionRules
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config,
    diffAgainstLastAppliedFieldExclusionRules: [{path: [data, d], resourceMatchers: [{allMatcher: {}}]}]}"
  run: *changeShop
  shows: "0 delete, 1 update"
- of: diffAgainstExistingFieldExclusionRules
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config,
    diffAgainstExistingFieldExclusionRules: [{path: [data, a], resourceMatchers: [{allMatcher: {}}]}]}"
  run: deploy -a new -n $FAR -f one.yaml -f app.yaml --diff-run --diff-changes-yaml
  hides: "a: old"
- of: changeGroupBindings
  app: &bound |
    {apiVersion: v1, kind: Secret, metadata: {name: a}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}
    ---
    {apiVersion: kapp.k14s.io/v1alpha1, kind: Config,
      changeGroupBindings: [{name: early, resourceMatchers: [{apiGroupKindMatcher: {kind: Secret}}]}],
      changeRuleBindings: [{rules: [upsert after upserting early], resourceMatchers: [{apiGroupKindMatcher: {kind: ConfigMap}}]}]}
  run: *graph
  shows: "-->"
- {of: changeRuleBindings, app: *bound, run: *graph, shows: "-->"}
- of: ignoreIfCyclical
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, changeGroupBindings: [{name: all, resourceMatchers: [{allMatcher: {}}]}],
    changeRuleBindings: [{rules: [upsert after upserting all], ignoreIfCyclical: true, resourceMatchers: [{allMatcher: {}}]}]}"
  run: *changeShop
  hides: Detected cycle
- of: waitRules
  app: &failing "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, waitRules: [{conditionMatchers: [{type: Built, status: 'True', failure: true}],
    resourceMatchers: [{customResourceMatcher: {}}]}]}"
  run: &judge deploy -a parts -f parts.yaml -f app.yaml --diff-run
  shows: Widget .* reconcile +fail
- {of: failure, app: *failing, run: *judge, shows: Widget .* reconcile +fail}
- of: success
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, waitRules: [{conditionMatchers: [{type: Built, status: 'True', success: true}],
    resourceMatchers: [{customResourceMatcher: {}}]}]}"
  run: *judge
  shows: "Wait to: 0 reconcile"
- of: supportsObservedGeneration
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, waitRules: [{supportsObservedGeneration: true,
    conditionMatchers: [{type: Built, status: 'True', success: true}], resourceMatchers: [{customResourceMatcher: {}}]}]}"
  run: *judge
  shows: Widget .* ongoing
- of: timeout
  app: "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config, waitRules: [{conditionMatchers: [{type: Built, status: 'True', failure: true, timeout: 1h}],
    resourceMatchers: [{customResourceMatcher: {}}]}]}"
  run: *judge
  shows: Widget .* ongoing
- of: funcContractV1
  app: |
    {apiVersion: kapp.k14s.io/v1alpha1, kind: Config, waitRules: [{resourceMatchers: [{customResourceMatcher: {}}], ytt: {funcContractV1: {
      resource.star: "def is_done(r):\n  return {'done': False, 'message': 'judged-' + r.status.conditions[0].type}\nend"}}}]}
  run: *judge
  shows: judged-Built
- of: unblockChanges
  app: |
    {apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {kapp.k14s.io/change-group: p}}, spec: {containers: [{name: main, image: a}]}}
    ---
    {apiVersion: v1, kind: Endpoints, metadata: {name: last, annotations: {kapp.k14s.io/change-rule: upsert after upserting p}}}
    ---
    {apiVersion: kapp.k14s.io/v1alpha1, kind: Config, waitRules: [{resourceMatchers: [{apiGroupKindMatcher: {kind: Pod}}],
      conditionMatchers: [{type: Ready, status: 'True', unblockChanges: true}, {type: Never, status: 'True', success: true}]}]}
  given: []
  run: deploy -y -a app -f app.yaml --validate=false
  endless: true
  requests: true
  shows: create .*/endpoints
- of: preflightRules
  app: &preflight "{apiVersion: kapp.k14s.io/v1alpha1, kind: Config,
    preflightRules: [{name: PermissionValidation, config: {permissionValidatorResource: SelfSubjectRulesReview}}]}"
  run: &unconfirmed deploy -a new -f robots.yaml -f app.yaml
  requests: true
  shows: selfsubjectrulesreviews
- {of: permissionValidatorResource, app: *preflight, run: *unconfirmed, requests: true, shows: selfsubjectrulesreviews}
