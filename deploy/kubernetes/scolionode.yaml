# Two replicas that are one node: they share a PostgreSQL database and an S3 bucket, and keep nothing themselves.
# Set the image, the PACS, the bucket and its address below, then:
#   kubectl create secret generic scolionode --from-literal=web-password="$(openssl rand -hex 12)" \
#       --from-file=database-url --from-file=s3-access-key --from-file=s3-secret-key
#   kubectl create secret tls scolionode-tls --cert=page.crt --key=page.key
#   kubectl apply -f scolionode.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: scolionode
data:
  node.yaml: |
    listen: {ae_title: SCOLIO, host: 0.0.0.0, port: 11112}
    sources:
      - ae_title: PACS
    destinations: [{ae_title: PACS, host: pacs.example.org, port: 4242}]
    database: {file: /run/secrets/scolionode/database-url}
    storage: s3://scolionode
    s3:
      endpoint: https://s3.example.org
      access_key: {file: /run/secrets/scolionode/s3-access-key}
      secret_key: {file: /run/secrets/scolionode/s3-secret-key}
    spool: /var/lib/scolionode/spool
    threads: 2
    logging: {format: json}
    monitoring: {host: 0.0.0.0, port: 9464}
    web:
      host: 0.0.0.0
      port: 8080
      tls: {certificate: /run/secrets/tls/tls.crt, key: /run/secrets/tls/tls.key}
      users: [{name: admin, role: admin, password: {file: /run/secrets/scolionode/web-password}}]
---
# Any replica takes any film and any request. For a PACS or browsers outside the cluster, make this a LoadBalancer with
# loadBalancerSourceRanges. externalTrafficPolicy: Local then keeps their addresses, for `addresses` and the audit record.
apiVersion: v1
kind: Service
metadata:
  name: scolionode
spec:
  selector: {app.kubernetes.io/name: scolionode}
  ports:
    - {name: dicom, port: 11112, targetPort: dicom}
    - {name: https, port: 443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: scolionode
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: scolionode}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scolionode
spec:
  replicas: 2
  # A new version may migrate the database, which an old replica must then no longer use.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: scolionode}
  template:
    metadata:
      labels: {app.kubernetes.io/name: scolionode}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: scolionode}
      containers:
        - name: scolionode
          image: registry.example.org/scolionode:0.2.0
          ports:
            - {name: dicom, containerPort: 11112}
            - {name: https, containerPort: 8080}
            - {name: monitoring, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: monitoring}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: monitoring}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: monitoring}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /var/lib/scolionode}
            - {name: config, mountPath: /etc/scolionode, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/scolionode, readOnly: true}
            - {name: tls, mountPath: /run/secrets/tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: spool, emptyDir: {}}
        - {name: config, configMap: {name: scolionode}}
        - {name: secrets, secret: {secretName: scolionode, defaultMode: 288}}  # 0440
        - {name: tls, secret: {secretName: scolionode-tls, defaultMode: 288}}
        - {name: tmp, emptyDir: {}}
