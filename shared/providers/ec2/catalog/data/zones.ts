// Each region's zones, by letter and id, from EC2's answers as recorded in getmoto/moto 5.1.22 (Apache-2.0).
// Each account pairs letters with ids in its own way, so the pairs here are only one possibility.
export const REGION_ZONES: string = `af-south-1 a=afs1-az1 b=afs1-az2 c=afs1-az3
ap-east-1 a=ape1-az1 b=ape1-az2 c=ape1-az3
ap-northeast-1 a=apne1-az1 c=apne1-az2 d=apne1-az4
ap-northeast-2 a=apne2-az1 b=apne2-az2 c=apne2-az3 d=apne2-az4
ap-northeast-3 a=apne3-az1 b=apne3-az2 c=apne3-az3
ap-south-1 a=aps1-az1 b=aps1-az2 c=aps1-az3
ap-south-2 a=aps2-az1 b=aps2-az2 c=aps2-az3
ap-southeast-1 a=apse1-az1 b=apse1-az2 c=apse1-az3
ap-southeast-2 a=apse2-az1 b=apse2-az2 c=apse2-az3
ap-southeast-3 a=apse3-az1 b=apse3-az2 c=apse3-az3
ap-southeast-4 a=apse4-az1 b=apse4-az2 c=apse4-az3
ap-southeast-5 a=apse5-az1 b=apse5-az2 c=apse5-az3
ca-central-1 a=cac1-az1 b=cac1-az2 d=cac1-az4
ca-west-1 a=caw1-az1 b=caw1-az2 c=caw1-az3
eu-central-1 a=euc1-az1 b=euc1-az2 c=euc1-az3
eu-central-2 a=euc2-az1 b=euc2-az2 c=euc2-az3
eu-north-1 a=eun1-az1 b=eun1-az2 c=eun1-az3
eu-south-1 a=eus1-az1 b=eus1-az2 c=eus1-az3
eu-south-2 a=eus2-az1 b=eus2-az2 c=eus2-az3
eu-west-1 a=euw1-az1 b=euw1-az2 c=euw1-az3
eu-west-2 a=euw2-az1 b=euw2-az2 c=euw2-az3
eu-west-3 a=euw3-az1 b=euw3-az2 c=euw3-az3
il-central-1 a=ilc1-az1 b=ilc1-az2 c=ilc1-az3
me-central-1 a=mec1-az1 b=mec1-az2 c=mec1-az3
me-south-1 a=mes1-az1 b=mes1-az2 c=mes1-az3
sa-east-1 a=sae1-az1 b=sae1-az2 c=sae1-az3
us-east-1 a=use1-az1 b=use1-az2 c=use1-az4 d=use1-az6 e=use1-az3 f=use1-az5
us-east-2 a=use2-az1 b=use2-az2 c=use2-az3
us-west-1 a=usw1-az1 b=usw1-az3
us-west-2 a=usw2-az1 b=usw2-az2 c=usw2-az3 d=usw2-az4`;
