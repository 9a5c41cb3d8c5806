# Trains on Kubernetes with KubeRay 1.6 or newer. Name your build of Dockerfile in both places, then:
#
#   kubectl apply -f rayjob.yaml
#
# The run folder is on a volume that outlives the job. A retry starts a new Ray cluster, and the
# same command then resumes the run.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: chancezero-runs
spec:
  accessModes: [ReadWriteOnce]  # only the head, where the driver runs, needs it
  resources:
    requests:
      storage: 50Gi
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: chancezero
spec:
  # The job is submitted once the head is up, so `resources` makes it wait for the workers below.
  entrypoint: >-
    chancezero train 2048-alphazero-gpu stop.minutes=1440 resources.cpus=48 resources.gpus=3
    --run /runs/first --address auto
  # In this mode a lost head is retried at once. In the default one, KubeRay 1.7 gives up for good
  # if the new head waits 300 s for a machine.
  submissionMode: SidecarMode
  backoffLimit: 20
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token  # KubeRay makes the token, and keeps it in a Secret
    headGroupSpec:
      rayStartParams:
        disable-usage-stats: "true"
      template:
        spec:
          securityContext:
            fsGroup: 1000  # the image's user, who writes the run folder
          containers:
            - name: head
              image: chancezero:latest
              env:
                # Notices a dead or cut-off node in seconds, where Ray's defaults take a minute.
                - {name: RAY_health_check_period_ms, value: "1000"}
                - {name: RAY_health_check_timeout_ms, value: "2000"}
                - {name: RAY_health_check_failure_threshold, value: "3"}
                # Otherwise the head keeps a record of each of millions of calls.
                - {name: RAY_task_events_report_interval_ms, value: "0"}
                # Otherwise messages over 100 KiB take the slower way, through the object store.
                - {name: RAY_max_direct_call_object_size, value: "4194304"}
                # Machines with GPUs can take hours to come.
                - {name: CHANCEZERO_WAIT_SECONDS, value: "86400"}
                # Otherwise `ray job stop` kills the run after 3 s, before it has saved.
                - {name: RAY_JOB_STOP_WAIT_TIME_S, value: "120"}
                # For a live W&B run: kubectl create secret generic wandb --from-file=key=FILE
                - name: WANDB_API_KEY
                  valueFrom:
                    secretKeyRef: {name: wandb, key: key, optional: true}
              resources:
                limits: {cpu: "16", memory: 32Gi, nvidia.com/gpu: "1"}
              volumeMounts:
                - {name: runs, mountPath: /runs}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: chancezero-runs}
    workerGroupSpecs:
      - groupName: workers
        replicas: 2
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: chancezero:latest
                env:
                  - {name: RAY_task_events_report_interval_ms, value: "0"}
                  - {name: RAY_max_direct_call_object_size, value: "4194304"}
                resources:
                  limits: {cpu: "16", memory: 16Gi, nvidia.com/gpu: "1"}
