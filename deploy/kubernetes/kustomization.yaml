# Put your image's name below, and your brokers and credentials in secret.yaml. Then:
#
#   kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - secret.yaml
  - shared.yaml
  - single.yaml
images:
  - name: streamsql
    newName: registry.example.com/streamsql
    newTag: latest
# Each script becomes a ConfigMap whose name ends in its hash, so an edit restarts its pods.
configMapGenerator:
  - name: enrich-script
    files: [enrich.sql]
  - name: unpaid-script
    files: [unpaid.sql]
