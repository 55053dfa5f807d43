# The pipeline, on a cluster of its own that KubeRay deletes afterwards. docs/operations.md has the steps.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: mixpoet-pipeline}
spec:
  entrypoint: mixpoet jobs run /opt/mixpoet/jobs/pipeline.yaml corpus=s3://BUCKET/corpora/default workers=8
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        metadata: {labels: &labels {app.kubernetes.io/part-of: mixpoet}}
        spec:
          restartPolicy: Never
          containers:
            - name: head
              image: &image mixpoet:0.3.1
              envFrom: &settings [{secretRef: {name: mixpoet}}]
              resources: {requests: {cpu: "4", memory: 12Gi}, limits: {cpu: "4", memory: 12Gi}}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 32
        rayStartParams: {}
        template:
          metadata: {labels: *labels}
          spec:
            restartPolicy: Never
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - name: worker
                image: *image
                envFrom: *settings
                resources: {requests: {cpu: "3", memory: 12Gi}, limits: {cpu: "3", memory: 12Gi, nvidia.com/gpu: 1}}
