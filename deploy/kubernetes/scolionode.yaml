# Two nodes behind one DICOM address, each with a spool of its own. Set the image and the PACS below, then:
#   kubectl create secret generic scolionode --from-literal=web-password="$(openssl rand -hex 12)"
#   kubectl apply -f scolionode.yaml
#   kubectl port-forward scolionode-0 8080    (that replica's status page)
apiVersion: v1
kind: ConfigMap
metadata:
  name: scolionode
data:
  node.yaml: |
    listen: {ae_title: SCOLIO, host: 0.0.0.0, port: 11112}
    sources: [{ae_title: PACS}]
    destinations: [{ae_title: PACS, host: pacs.example.org, port: 4242}]
    spool: /var/lib/scolionode/spool
    studies: {quiet_seconds: 20}
    threads: 2
    logging: {format: json}
    monitoring: {host: 0.0.0.0, port: 9464}
    web:
      users: [{name: admin, password: {file: /run/secrets/scolionode/web-password}}]
---
# Where the PACS sends. All films of a study must reach one replica, so a sender stays with its replica for as long as
# that is ready. For a PACS outside the cluster, make it a LoadBalancer with loadBalancerSourceRanges, and
# externalTrafficPolicy: Local, and have the load balancer itself choose by the source address.
# A PACS that sends from several addresses must call one replica by name: scolionode-0.scolionode-replicas.
apiVersion: v1
kind: Service
metadata:
  name: scolionode
spec:
  selector: {app.kubernetes.io/name: scolionode}
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 86400}}
  ports:
    - {name: dicom, port: 11112, targetPort: dicom}
---
# A name for each replica. Prometheus must reach one that is not ready, too.
apiVersion: v1
kind: Service
metadata:
  name: scolionode-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: scolionode}
  ports:
    - {name: dicom, port: 11112, targetPort: dicom}
    - {name: monitoring, port: 9464, targetPort: monitoring}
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
kind: StatefulSet
metadata:
  name: scolionode
spec:
  serviceName: scolionode-replicas
  # Before scaling down, let the last replica's backlog empty: nobody else reads its spool.
  replicas: 2
  podManagementPolicy: Parallel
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
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: scolionode}
      containers:
        - name: scolionode
          image: registry.example.org/scolionode:0.1.0
          ports:
            - {name: dicom, containerPort: 11112}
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
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spool, mountPath: /var/lib/scolionode}
            - {name: config, mountPath: /etc/scolionode, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/scolionode, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: scolionode}}
        - {name: secrets, secret: {secretName: scolionode}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: spool
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
