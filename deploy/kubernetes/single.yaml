# One copy of a single job leads, and the other stands by. The volume is a cache
# of the changelog topic: without it a start takes longer, but nothing is lost.
apiVersion: v1
kind: Service
metadata:
  name: unpaid
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: unpaid
  ports:
    - name: metrics
      port: 9464
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: unpaid
spec:
  serviceName: unpaid
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: unpaid
  template:
    metadata:
      labels:
        app.kubernetes.io/name: unpaid
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # SIGTERM commits and stops. A pod that is killed first loses nothing either.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      # A Service's variables could be taken for flags, or for a script's variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: streamsql
          image: streamsql
          args:
            - run
            - /etc/streamsql/unpaid.sql
            - --kafka-config=/etc/kafka/client.properties
            - --state=/state
            - --workers=2
            - --memory=1GB
            - --listen=:9464
            - --log-format=json
          ports:
            - name: metrics
              containerPort: 9464
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: "2"
              memory: 2Gi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: script
              mountPath: /etc/streamsql
              readOnly: true
            - name: kafka
              mountPath: /etc/kafka
              readOnly: true
            - name: tmp
              mountPath: /tmp
            - name: state
              mountPath: /state
      volumes:
        - name: script
          configMap:
            name: unpaid-script
        - name: kafka
          secret:
            secretName: kafka-client
            defaultMode: 0440
        # What does not fit --memory goes here.
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
