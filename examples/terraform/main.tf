# Applies what "joiner template" wrote: every stack of the provider's account and region. See docs/without-cdk.md.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

variable "folder" {
  description = "The folder that \"joiner template\" wrote."
  type        = string
}

data "aws_caller_identity" "current" {}
data "aws_region" "current" {}

locals {
  account = data.aws_caller_identity.current.account_id
  region  = data.aws_region.current.region

  stacks = {
    for stack in jsondecode(file("${var.folder}/stacks.json")).stacks : stack.name => stack
    if coalesce(stack.account, local.account) == local.account && coalesce(stack.region, local.region) == local.region
  }
  capabilities = ["CAPABILITY_NAMED_IAM"]
  parameters   = { for name, stack in local.stacks : name => length(stack.bundles) > 0 ? { BundleBucket = aws_s3_bucket.bundles.id } : {} }
}

resource "aws_s3_bucket" "bundles" {
  bucket_prefix = "joiner-bundles-"

  lifecycle {
    precondition {
      condition     = length(local.stacks) > 0
      error_message = "No stack in stacks.json is for ${local.account}/${local.region}."
    }
  }
}

# A key is named by its content. An old one stays until the stacks are updated, since a rollback would need it.
resource "aws_s3_object" "bundle" {
  for_each = toset(flatten(values(local.stacks)[*].bundles))
  bucket   = aws_s3_bucket.bundles.id
  key      = each.key
  source   = "${var.folder}/bundles/${each.key}"

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_s3_object" "template" {
  for_each = local.stacks
  bucket   = aws_s3_bucket.bundles.id
  key      = "templates/${each.key}-${filesha256("${var.folder}/${each.value.template}")}.json"
  source   = "${var.folder}/${each.value.template}"
}

resource "aws_cloudformation_stack" "cluster" {
  for_each     = { for name, stack in local.stacks : name => stack if stack.order == 1 }
  name         = each.key
  template_url = "https://${aws_s3_bucket.bundles.bucket_regional_domain_name}/${aws_s3_object.template[each.key].key}"
  parameters   = local.parameters[each.key]
  capabilities = local.capabilities
  depends_on   = [aws_s3_object.bundle]
}

resource "aws_cloudformation_stack" "hub" {
  for_each     = { for name, stack in local.stacks : name => stack if stack.order == 2 }
  name         = each.key
  template_url = "https://${aws_s3_bucket.bundles.bucket_regional_domain_name}/${aws_s3_object.template[each.key].key}"
  parameters   = local.parameters[each.key]
  capabilities = local.capabilities
  depends_on   = [aws_s3_object.bundle, aws_cloudformation_stack.cluster]
}

resource "aws_cloudformation_stack" "spoke" {
  for_each     = { for name, stack in local.stacks : name => stack if stack.order == 3 }
  name         = each.key
  template_url = "https://${aws_s3_bucket.bundles.bucket_regional_domain_name}/${aws_s3_object.template[each.key].key}"
  parameters   = local.parameters[each.key]
  capabilities = local.capabilities
  depends_on   = [aws_s3_object.bundle, aws_cloudformation_stack.cluster, aws_cloudformation_stack.hub]
}
