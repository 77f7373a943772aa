AWSTemplateFormatVersion: "2010-09-09"
Description: The security group and the head's role for cluster.yaml, in the default VPC.

Parameters:
  SshFrom:
    Type: String
    Description: The addresses that may connect over SSH, such as 203.0.113.7/32.
    AllowedPattern: (\d{1,3}\.){3}\d{1,3}/\d{1,2}

Resources:
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupName: wmocc
      GroupDescription: SSH from outside, and anything between nodes
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: !Ref SshFrom}

  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: !GetAtt Group.GroupId
      SourceSecurityGroupId: !GetAtt Group.GroupId
      IpProtocol: "-1"

  # The head may start, tag and end this cluster's machines. It cannot pass a role on, so workers
  # have no AWS rights at all.
  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: autoscale
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - ec2:DescribeInstances
                  - ec2:DescribeInstanceTypes
                  - ec2:DescribeKeyPairs
                  - ec2:DescribeSecurityGroups
                  - ec2:DescribeSubnets
                  - ec2:DescribeVpcs
                Resource: "*"
              - Effect: Allow
                Action: [ec2:RunInstances]
                Resource: arn:aws:ec2:*:*:instance/*
                Condition: {StringEquals: {aws:RequestTag/ray-cluster-name: wmocc}}
              - Effect: Allow
                Action: [ec2:RunInstances]
                Resource:
                  - arn:aws:ec2:*::image/*
                  - arn:aws:ec2:*:*:key-pair/*
                  - arn:aws:ec2:*:*:network-interface/*
                  - arn:aws:ec2:*:*:spot-instances-request/*
                  - arn:aws:ec2:*:*:subnet/*
                  - arn:aws:ec2:*:*:volume/*
                  - !Sub arn:aws:ec2:*:*:security-group/${Group.GroupId}
              - Effect: Allow
                Action: [ec2:CreateTags]
                Resource: arn:aws:ec2:*:*:instance/*
                Condition: {StringEquals: {ec2:CreateAction: RunInstances}}
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource: arn:aws:ec2:*:*:instance/*
                Condition: {StringEquals: {aws:ResourceTag/ray-cluster-name: wmocc}}
              - Effect: Allow
                Action: [ssm:GetParameters]
                Resource: arn:aws:ssm:*::parameter/aws/service/deeplearning/*
              - Effect: Allow  # an account's first spot machine needs this
                Action: [iam:CreateServiceLinkedRole]
                Resource: arn:aws:iam::*:role/aws-service-role/spot.amazonaws.com/*
                Condition: {StringEquals: {iam:AWSServiceName: spot.amazonaws.com}}

  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: wmocc-head
      Roles: [!Ref HeadRole]

Outputs:
  SecurityGroupId:
    Description: For SecurityGroupIds in cluster.yaml.
    Value: !GetAtt Group.GroupId
