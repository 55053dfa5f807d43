# MLflow, the way in for product teams, and a fence round the namespace.
apiVersion: apps/v1
kind: Deployment
metadata: {name: mlflow}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: mlflow}}
  template:
    metadata: {labels: {app.kubernetes.io/name: mlflow}}
    spec:
      containers:
        - name: mlflow
          image: mixpoet:0.3.1
          command: [mlflow, server, --host=0.0.0.0, --workers=2, --no-serve-artifacts]
          envFrom: [{secretRef: {name: mlflow}}]
          env:
            - {name: MLFLOW_SERVER_ALLOWED_HOSTS, value: "mlflow:5000,localhost:5000,127.0.0.1:5000"}
            - {name: MLFLOW_SERVER_ENABLE_JOB_EXECUTION, value: "false"}
          readinessProbe: {httpGet: {path: /health, port: 5000}}
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}
      enableServiceLinks: false  # Kubernetes would set MLFLOW_PORT to a URL, and the server reads it as a number
---
apiVersion: v1
kind: Service
metadata: {name: mlflow}
spec:
  selector: {app.kubernetes.io/name: mlflow}
  ports: [{port: 5000}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: mixpoet}
spec:
  tls: [{hosts: [poems.example.com], secretName: mixpoet-tls}]
  rules:
    - host: poems.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: mixpoet-serve-svc, port: {number: 8000}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: mixpoet}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
    - from: [{namespaceSelector: {}, podSelector: {matchLabels: {app.kubernetes.io/name: kuberay-operator}}}]
      ports: [{port: 8265}, {port: 8000}]
    - from: [{namespaceSelector: {matchLabels: {mixpoet-ingress: "true"}}}]
      ports: [{port: 8000}]
