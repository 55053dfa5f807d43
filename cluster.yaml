# ray up cluster.yaml, from this folder, after deploy/aws.yaml. docs/operations.md has the steps.
cluster_name: mixpoet
max_workers: 32
upscaling_speed: 32  # a training job needs all its workers at once
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b
  cache_stopped_nodes: false
auth: {ssh_user: ubuntu}

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m7i.2xlarge
      IamInstanceProfile: {Name: mixpoet-head}
      # The stack's NodeSecurityGroup. Without one, Ray would make a group that opens SSH to the world.
      SecurityGroupIds: &group [sg-REPLACE]
      ImageId: &image resolve:ssm:/mixpoet/image
      MetadataOptions: &metadata {HttpTokens: required}
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true}}
  gpu:
    min_workers: 0
    max_workers: 32
    resources: {}
    node_config:
      InstanceType: g6.xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: mixpoet-worker}
      SecurityGroupIds: *group
      ImageId: *image
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk

file_mounts:
  ~/mixpoet/platform: platform
  ~/mixpoet/deploy: deploy
  ~/mixpoet/licences: licences
  ~/mixpoet/pyproject.toml: pyproject.toml
  ~/mixpoet/constraints.txt: constraints.txt
  ~/mixpoet/README.md: README.md
  ~/mixpoet/NOTICE.md: NOTICE.md
  ~/mixpoet/LICENSE: LICENSE
rsync_exclude: ["**/__pycache__"]

# Every list is given, since Ray's defaults install a nightly build and open the dashboard to the network.
initialization_commands: []
setup_commands: [bash ~/mixpoet/deploy/node.sh install]
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands: [bash ~/mixpoet/deploy/node.sh head]
worker_start_ray_commands: [bash ~/mixpoet/deploy/node.sh worker $RAY_HEAD_IP]
