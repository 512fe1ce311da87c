# The copies of a shared job divide its partitions, and need no disk of their own.
# More replicas than partitions add nothing.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: enrich
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: enrich
  template:
    metadata:
      labels:
        app.kubernetes.io/name: enrich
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
            - /etc/streamsql/enrich.sql
            - --kafka-config=/etc/kafka/client.properties
            - --workers=2
            - --memory=512MB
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
              memory: 1Gi
            limits:
              memory: 1Gi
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
      volumes:
        - name: script
          configMap:
            name: enrich-script
        - name: kafka
          secret:
            secretName: kafka-client
            defaultMode: 0440
        # What does not fit --memory goes here.
        - name: tmp
          emptyDir: {}
