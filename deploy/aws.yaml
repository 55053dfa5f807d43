AWSTemplateFormatVersion: "2010-09-09"
Description: What outlives mixpoet's Ray cluster - its network, roles, bucket, MLflow's database and the load balancer.

Parameters:
  AdminCidr:
    Type: String
    Description: The addresses that may reach the nodes by SSH, no wider than a /16.
    AllowedPattern: '(\d{1,3}\.){3}\d{1,3}/(1[6-9]|2\d|3[0-2])'
  ClientCidr:
    Type: String
    Description: The addresses that may reach the endpoint.
    AllowedPattern: '(\d{1,3}\.){3}\d{1,3}/\d{1,2}'
  CertificateArn:
    Type: String
    Description: An ACM certificate for the endpoint's name.
  Image:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Description: It is looked up when the stack is deployed, and stays the same until the next time.
    Default: /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties: {CidrBlock: 10.42.0.0/16, EnableDnsHostnames: true}
  Gateway:
    Type: AWS::EC2::InternetGateway
  Attachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: {VpcId: {Ref: Vpc}, InternetGatewayId: {Ref: Gateway}}
  Routes:
    Type: AWS::EC2::RouteTable
    Properties: {VpcId: {Ref: Vpc}}
  RouteOut:
    Type: AWS::EC2::Route
    DependsOn: Attachment
    Properties: {RouteTableId: {Ref: Routes}, DestinationCidrBlock: 0.0.0.0/0, GatewayId: {Ref: Gateway}}
  SubnetA:
    Type: AWS::EC2::Subnet
    Properties:
      {VpcId: {Ref: Vpc}, CidrBlock: 10.42.0.0/20, AvailabilityZone: {Fn::Sub: "${AWS::Region}a"}, MapPublicIpOnLaunch: true}
  SubnetB:
    Type: AWS::EC2::Subnet
    Properties:
      {VpcId: {Ref: Vpc}, CidrBlock: 10.42.16.0/20, AvailabilityZone: {Fn::Sub: "${AWS::Region}b"}, MapPublicIpOnLaunch: true}
  RoutesA:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {RouteTableId: {Ref: Routes}, SubnetId: {Ref: SubnetA}}
  RoutesB:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: {RouteTableId: {Ref: Routes}, SubnetId: {Ref: SubnetB}}

  # Ray and MLflow are reached only from other nodes, and from people through SSH.
  Nodes:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Nodes of mixpoet
      VpcId: {Ref: Vpc}
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: {Ref: AdminCidr}}
        - {IpProtocol: tcp, FromPort: 8000, ToPort: 8000, SourceSecurityGroupId: {Ref: Front}}
  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: {GroupId: {Ref: Nodes}, IpProtocol: "-1", SourceSecurityGroupId: {Ref: Nodes}}
  Front:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Load balancer of mixpoet
      VpcId: {Ref: Vpc}
      SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: {Ref: ClientCidr}}]
  Back:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Database of MLflow
      VpcId: {Ref: Vpc}
      SecurityGroupIngress: [{IpProtocol: tcp, FromPort: 5432, ToPort: 5432, SourceSecurityGroupId: {Ref: Nodes}}]

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      LifecycleConfiguration:
        Rules: [{Status: Enabled, AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}}]
  DatabaseSubnets:
    Type: AWS::RDS::DBSubnetGroup
    Properties: {DBSubnetGroupDescription: mixpoet, SubnetIds: [{Ref: SubnetA}, {Ref: SubnetB}]}
  Database:
    Type: AWS::RDS::DBInstance
    DeletionPolicy: Snapshot
    UpdateReplacePolicy: Snapshot
    Properties:
      Engine: postgres
      DBInstanceClass: db.t4g.small
      AllocatedStorage: "20"
      StorageEncrypted: true
      PubliclyAccessible: false
      BackupRetentionPeriod: 7
      DBName: mlflow
      MasterUsername: mlflow
      MasterUserPassword: {Fn::Sub: "{{resolve:secretsmanager:${DatabasePassword}}}"}
      DBSubnetGroupName: {Ref: DatabaseSubnets}
      VPCSecurityGroups: [{Ref: Back}]
  DatabasePassword:
    Type: AWS::SecretsManager::Secret
    Properties: {Name: mixpoet/database, GenerateSecretString: {PasswordLength: 40, ExcludePunctuation: true}}
  ApiKeys:
    Type: AWS::SecretsManager::Secret
    Properties: {Name: mixpoet/api-keys, GenerateSecretString: {PasswordLength: 40, ExcludePunctuation: true}}

  Balancer:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    DependsOn: Attachment
    Properties:
      Subnets: [{Ref: SubnetA}, {Ref: SubnetB}]
      SecurityGroups: [{Ref: Front}]
      LoadBalancerAttributes: [{Key: idle_timeout.timeout_seconds, Value: "75"}]
  Targets:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Properties: {VpcId: {Ref: Vpc}, Port: 8000, Protocol: HTTP, HealthCheckPath: /readyz}
  Listener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Properties:
      LoadBalancerArn: {Ref: Balancer}
      Port: 443
      Protocol: HTTPS
      SslPolicy: ELBSecurityPolicy-TLS13-1-2-2021-06
      Certificates: [{CertificateArn: {Ref: CertificateArn}}]
      DefaultActions: [{Type: forward, TargetGroupArn: {Ref: Targets}}]

  # What deploy/node.sh and cluster.yaml read.
  ImageSetting:
    Type: AWS::SSM::Parameter
    Properties: {Name: /mixpoet/image, Type: String, DataType: "aws:ec2:image", Value: {Ref: Image}}
  BucketSetting:
    Type: AWS::SSM::Parameter
    Properties: {Name: /mixpoet/bucket, Type: String, Value: {Ref: Bucket}}
  DatabaseSetting:
    Type: AWS::SSM::Parameter
    Properties: {Name: /mixpoet/database-host, Type: String, Value: {Fn::GetAtt: [Database, Endpoint.Address]}}
  TargetsSetting:
    Type: AWS::SSM::Parameter
    Properties: {Name: /mixpoet/target-group, Type: String, Value: {Ref: Targets}}

  # Workers only read: every driver runs on the head.
  Reading:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: [s3:ListBucket], Resource: {Fn::Sub: "${Bucket.Arn}"}}
          - {Effect: Allow, Action: [s3:GetObject], Resource: {Fn::Sub: "${Bucket.Arn}/*"}}
          - {Effect: Allow, Action: [secretsmanager:GetSecretValue], Resource: {Ref: ApiKeys}}
  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [{Ref: Reading}]
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: mixpoet-worker, Roles: [{Ref: WorkerRole}]}
  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: sts:AssumeRole}]
      ManagedPolicyArns: [{Ref: Reading}]
      Policies:
        - PolicyName: head
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
                Resource: {Fn::Sub: "${Bucket.Arn}/*"}
              - {Effect: Allow, Action: [secretsmanager:GetSecretValue], Resource: {Ref: DatabasePassword}}
              - Effect: Allow
                Action: [ssm:GetParameter, ssm:GetParameters]
                Resource: {Fn::Sub: "arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/mixpoet/*"}
              - {Effect: Allow, Action: [elasticloadbalancing:RegisterTargets], Resource: {Ref: Targets}}
              - {Effect: Allow, Action: [ec2:DescribeInstances, ec2:DescribeInstanceTypes], Resource: "*"}
              - Effect: Allow
                Action: [ec2:RunInstances]
                Resource: {Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*"}
                Condition: {StringEquals: {aws:RequestTag/ray-cluster-name: mixpoet}}
              - Effect: Allow
                Action: [ec2:RunInstances]
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}::image/${Image}
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:subnet/${SubnetA}
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:subnet/${SubnetB}
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:security-group/${Nodes}
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:key-pair/ray-autoscaler*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:spot-instances-request/*
                  - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:volume/*
              - Effect: Allow
                Action: [ec2:CreateTags]
                Resource: {Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*"}
                Condition: {StringEquals: {ec2:CreateAction: RunInstances}}
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource: {Fn::Sub: "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*"}
                Condition: {StringEquals: {ec2:ResourceTag/ray-cluster-name: mixpoet}}
              - {Effect: Allow, Action: [iam:PassRole], Resource: {Fn::GetAtt: [WorkerRole, Arn]}}
              - Effect: Allow
                Action: [iam:CreateServiceLinkedRole]
                Resource: {Fn::Sub: "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/aws-service-role/spot.amazonaws.com/*"}
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: mixpoet-head, Roles: [{Ref: HeadRole}]}

Outputs:
  NodeSecurityGroup: {Value: {Ref: Nodes}}
  Bucket: {Value: {Ref: Bucket}}
  Endpoint: {Value: {Fn::GetAtt: [Balancer, DNSName]}}
