# Keep the real one out of version control.
apiVersion: v1
kind: Secret
metadata:
  name: kafka-client
stringData:
  client.properties: |
    bootstrap.servers=kafka.example.com:9093
    security.protocol=SASL_SSL
    sasl.mechanism=SCRAM-SHA-512
    sasl.username=streamsql
    sasl.password=change-me
