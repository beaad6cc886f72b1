// The percentage of the on-demand price that spot saved on Linux in us-east-1, by family and size.
// The figures are those of AWS's Spot Instance Advisor in June 2025, as kept in alexei-led/spotinfo (Apache-2.0).
export const SPOT_SAVINGS: string = `c1 medium=70 xlarge=59
c3 2xlarge=53 4xlarge=41 8xlarge=65 large=70 xlarge=58
c4 2xlarge=54 4xlarge=56 8xlarge=63 large=52 xlarge=63
c5 12xlarge=67 18xlarge=72 24xlarge=73 2xlarge=56 4xlarge=66 9xlarge=58 large=59 metal=77 xlarge=56
c5a 12xlarge=59 16xlarge=57 24xlarge=61 2xlarge=53 4xlarge=54 8xlarge=56 large=59 xlarge=50
c5ad 12xlarge=58 16xlarge=55 24xlarge=60 2xlarge=46 4xlarge=51 8xlarge=51 large=57 xlarge=52
c5d 12xlarge=66 18xlarge=66 24xlarge=73 2xlarge=54 4xlarge=49 9xlarge=59 large=57 metal=75 xlarge=54
c5n 18xlarge=63 2xlarge=53 4xlarge=47 9xlarge=59 large=58 metal=69 xlarge=48
c6a 12xlarge=64 16xlarge=62 24xlarge=67 2xlarge=57 32xlarge=72 48xlarge=73 4xlarge=56 8xlarge=61 large=62 metal=73 xlarge=59
c6g 12xlarge=74 16xlarge=73 2xlarge=66 4xlarge=71 8xlarge=71 large=59 medium=67 metal=76 xlarge=61
c6gd 12xlarge=78 16xlarge=74 2xlarge=79 4xlarge=65 8xlarge=73 large=61 medium=74 metal=77 xlarge=64
c6gn 12xlarge=72 16xlarge=77 2xlarge=69 4xlarge=69 8xlarge=70 large=60 medium=76 xlarge=62
c6i 12xlarge=67 16xlarge=67 24xlarge=69 2xlarge=51 32xlarge=74 4xlarge=57 8xlarge=61 large=63 metal=75 xlarge=60
c6id 12xlarge=66 16xlarge=65 24xlarge=66 2xlarge=56 32xlarge=72 4xlarge=55 8xlarge=59 large=52 metal=75 xlarge=58
c6in 12xlarge=60 16xlarge=63 24xlarge=64 2xlarge=50 32xlarge=69 4xlarge=56 8xlarge=60 large=61 metal=79 xlarge=54
c7a 12xlarge=75 16xlarge=64 24xlarge=73 2xlarge=46 32xlarge=76 48xlarge=75 4xlarge=63 8xlarge=54 large=69 medium=58 metal-48xl=77 xlarge=58
c7g 12xlarge=70 16xlarge=74 2xlarge=69 4xlarge=71 8xlarge=73 large=49 medium=64 metal=73 xlarge=62
c7gd 12xlarge=68 16xlarge=77 2xlarge=47 4xlarge=59 8xlarge=62 large=59 medium=76 metal=80 xlarge=65
c7gn 12xlarge=74 16xlarge=75 2xlarge=75 4xlarge=69 8xlarge=75 large=68 medium=67 metal=61 xlarge=71
c7i-flex 12xlarge=70 16xlarge=71 2xlarge=47 4xlarge=61 8xlarge=67 large=60 xlarge=59
c7i 12xlarge=59 16xlarge=63 24xlarge=60 2xlarge=59 48xlarge=75 4xlarge=61 8xlarge=62 large=66 metal-24xl=74 metal-48xl=74 xlarge=61
c8g 12xlarge=66 16xlarge=74 24xlarge=74 2xlarge=70 48xlarge=73 4xlarge=70 8xlarge=66 large=61 medium=73 metal-24xl=72 metal-48xl=74 xlarge=66
c8gd 12xlarge=71 16xlarge=77 24xlarge=72 2xlarge=66 48xlarge=67 4xlarge=64 8xlarge=62 large=63 medium=79 metal-24xl=78 metal-48xl=81 xlarge=63
d2 2xlarge=78 4xlarge=73 8xlarge=71 xlarge=82
d3 2xlarge=65 4xlarge=64 8xlarge=66 xlarge=74
d3en 12xlarge=77 2xlarge=66 4xlarge=61 6xlarge=65 8xlarge=68 xlarge=71
dl1 24xlarge=88
f1 16xlarge=60 2xlarge=63 4xlarge=76
f2 12xlarge=69 48xlarge=74
g4ad 16xlarge=54 2xlarge=53 4xlarge=57 8xlarge=58 xlarge=67
g4dn 12xlarge=64 16xlarge=76 2xlarge=61 4xlarge=68 8xlarge=63 metal=51 xlarge=64
g5 12xlarge=58 16xlarge=61 24xlarge=57 2xlarge=58 48xlarge=71 4xlarge=60 8xlarge=59 xlarge=59
g5g 16xlarge=78 2xlarge=48 4xlarge=63 8xlarge=58 metal=78 xlarge=67
g6 12xlarge=59 16xlarge=64 24xlarge=56 2xlarge=58 48xlarge=69 4xlarge=57 8xlarge=56 xlarge=49
g6e 12xlarge=56 16xlarge=66 24xlarge=74 2xlarge=63 48xlarge=68 4xlarge=62 8xlarge=66 xlarge=58
gr6 4xlarge=57 8xlarge=59
h1 16xlarge=71 2xlarge=54 4xlarge=65 8xlarge=67
i2 2xlarge=77 4xlarge=73 8xlarge=69 xlarge=83
i3 16xlarge=62 2xlarge=51 4xlarge=51 8xlarge=54 large=75 metal=76 xlarge=59
i3en 12xlarge=65 24xlarge=71 2xlarge=62 3xlarge=68 6xlarge=67 large=72 metal=81 xlarge=71
i4g 16xlarge=72 2xlarge=71 4xlarge=54 8xlarge=54 large=65 xlarge=60
i4i 12xlarge=61 16xlarge=56 24xlarge=74 2xlarge=57 32xlarge=68 4xlarge=44 8xlarge=49 large=69 metal=62 xlarge=56
i7i 12xlarge=65 16xlarge=67 24xlarge=73 2xlarge=65 48xlarge=66 4xlarge=62 8xlarge=64 large=75 metal-24xl=78 metal-48xl=82 xlarge=69
i7ie 12xlarge=62 18xlarge=69 24xlarge=67 2xlarge=69 3xlarge=67 48xlarge=60 6xlarge=67 large=74 metal-24xl=83 metal-48xl=80 xlarge=72
i8g 12xlarge=79 16xlarge=70 24xlarge=72 2xlarge=69 48xlarge=84 4xlarge=75 8xlarge=74 large=68 metal-24xl=57 xlarge=66
im4gn 16xlarge=82 2xlarge=78 4xlarge=79 8xlarge=74 large=67 xlarge=71
inf1 24xlarge=72 2xlarge=72 6xlarge=65 xlarge=72
inf2 24xlarge=79 48xlarge=86 8xlarge=70 xlarge=78
is4gen 2xlarge=76 4xlarge=69 8xlarge=84 large=62 medium=86 xlarge=61
m1 large=73 medium=71 small=66 xlarge=69
m2 2xlarge=67 4xlarge=65 xlarge=68
m3 2xlarge=58 large=67 medium=74 xlarge=65
m4 10xlarge=67 16xlarge=66 2xlarge=55 4xlarge=63 large=52 xlarge=56
m5 12xlarge=69 16xlarge=71 24xlarge=75 2xlarge=54 4xlarge=58 8xlarge=69 large=66 metal=75 xlarge=66
m5a 12xlarge=65 16xlarge=64 24xlarge=69 2xlarge=54 4xlarge=58 8xlarge=61 large=60 xlarge=54
m5ad 12xlarge=47 16xlarge=57 24xlarge=56 2xlarge=40 4xlarge=46 8xlarge=48 large=52 xlarge=42
m5d 12xlarge=58 16xlarge=57 24xlarge=61 2xlarge=46 4xlarge=48 8xlarge=53 large=59 metal=75 xlarge=53
m5dn 12xlarge=64 16xlarge=65 24xlarge=64 2xlarge=54 4xlarge=53 8xlarge=53 large=63 metal=76 xlarge=58
m5n 12xlarge=58 16xlarge=60 24xlarge=62 2xlarge=42 4xlarge=55 8xlarge=52 large=55 metal=76 xlarge=52
m5zn 12xlarge=58 2xlarge=55 3xlarge=44 6xlarge=47 large=59 metal=68 xlarge=48
m6a 12xlarge=66 16xlarge=66 24xlarge=72 2xlarge=54 32xlarge=71 48xlarge=71 4xlarge=54 8xlarge=63 large=59 metal=74 xlarge=57
m6g 12xlarge=74 16xlarge=69 2xlarge=64 4xlarge=66 8xlarge=68 large=60 medium=63 metal=74 xlarge=68
m6gd 12xlarge=71 16xlarge=69 2xlarge=55 4xlarge=53 8xlarge=64 large=63 medium=66 metal=80 xlarge=40
m6i 12xlarge=70 16xlarge=54 24xlarge=71 2xlarge=58 32xlarge=73 4xlarge=66 8xlarge=60 large=63 metal=76 xlarge=55
m6id 12xlarge=74 16xlarge=70 24xlarge=73 2xlarge=58 32xlarge=73 4xlarge=67 8xlarge=66 large=66 metal=74 xlarge=65
m6idn 12xlarge=65 16xlarge=67 24xlarge=69 2xlarge=51 32xlarge=65 4xlarge=40 8xlarge=57 large=66 metal=75 xlarge=53
m6in 12xlarge=58 16xlarge=64 24xlarge=56 2xlarge=62 32xlarge=63 4xlarge=44 8xlarge=46 large=64 metal=69 xlarge=56
m7a 12xlarge=70 16xlarge=71 24xlarge=73 2xlarge=55 32xlarge=74 48xlarge=72 4xlarge=60 8xlarge=63 large=70 medium=65 metal-48xl=77 xlarge=62
m7g 12xlarge=71 16xlarge=71 2xlarge=64 4xlarge=62 8xlarge=64 large=64 medium=66 metal=75 xlarge=62
m7gd 12xlarge=73 16xlarge=76 2xlarge=58 4xlarge=59 8xlarge=60 large=50 medium=73 metal=80 xlarge=53
m7i-flex 12xlarge=63 16xlarge=71 2xlarge=50 4xlarge=61 8xlarge=62 large=69 xlarge=62
m7i 12xlarge=70 16xlarge=60 24xlarge=65 2xlarge=62 48xlarge=69 4xlarge=52 8xlarge=53 large=68 metal-24xl=75 metal-48xl=75 xlarge=53
m8g 12xlarge=69 16xlarge=70 24xlarge=69 2xlarge=62 48xlarge=49 4xlarge=57 8xlarge=68 large=65 medium=64 metal-24xl=61 metal-48xl=64 xlarge=72
m8gd 12xlarge=68 16xlarge=72 24xlarge=72 2xlarge=63 48xlarge=69 4xlarge=59 8xlarge=67 large=59 medium=71 metal-24xl=72 metal-48xl=82 xlarge=61
p2 16xlarge=34 8xlarge=68 xlarge=65
p3 16xlarge=83 2xlarge=80 8xlarge=86
p3dn 24xlarge=87
p4d 24xlarge=67
p4de 24xlarge=65
p5 48xlarge=52
p5en 48xlarge=64
r3 2xlarge=65 4xlarge=64 8xlarge=58 large=69 xlarge=68
r4 16xlarge=64 2xlarge=51 4xlarge=59 8xlarge=65 large=64 xlarge=59
r5 12xlarge=69 16xlarge=76 24xlarge=64 2xlarge=61 4xlarge=65 8xlarge=76 large=60 metal=76 xlarge=69
r5a 12xlarge=64 16xlarge=73 24xlarge=72 2xlarge=55 4xlarge=59 8xlarge=70 large=62 xlarge=63
r5ad 12xlarge=59 16xlarge=71 24xlarge=69 2xlarge=38 4xlarge=46 8xlarge=63 large=66 xlarge=47
r5b 12xlarge=46 16xlarge=52 24xlarge=51 2xlarge=44 4xlarge=39 8xlarge=35 large=61 metal=64 xlarge=45
r5d 12xlarge=60 16xlarge=70 24xlarge=68 2xlarge=37 4xlarge=46 8xlarge=63 large=62 metal=66 xlarge=45
r5dn 12xlarge=66 16xlarge=70 24xlarge=70 2xlarge=43 4xlarge=55 8xlarge=60 large=53 metal=83 xlarge=51
r5n 12xlarge=65 16xlarge=75 24xlarge=72 2xlarge=43 4xlarge=47 8xlarge=70 large=62 metal=82 xlarge=54
r6a 12xlarge=59 16xlarge=77 24xlarge=74 2xlarge=62 32xlarge=77 48xlarge=77 4xlarge=57 8xlarge=73 large=66 metal=73 xlarge=69
r6g 12xlarge=76 16xlarge=68 2xlarge=63 4xlarge=61 8xlarge=74 large=70 medium=69 metal=77 xlarge=65
r6gd 12xlarge=73 16xlarge=72 2xlarge=49 4xlarge=54 8xlarge=61 large=66 medium=66 metal=74 xlarge=51
r6i 12xlarge=69 16xlarge=75 24xlarge=72 2xlarge=55 32xlarge=75 4xlarge=58 8xlarge=72 large=68 metal=76 xlarge=58
r6id 12xlarge=61 16xlarge=69 24xlarge=66 2xlarge=53 32xlarge=67 4xlarge=54 8xlarge=60 large=64 metal=69 xlarge=50
r6idn 12xlarge=64 16xlarge=71 24xlarge=65 2xlarge=43 32xlarge=71 4xlarge=55 8xlarge=64 large=65 metal=86 xlarge=53
r6in 12xlarge=67 16xlarge=74 24xlarge=74 2xlarge=57 32xlarge=75 4xlarge=51 8xlarge=73 large=81 metal=85 xlarge=61
r7a 12xlarge=69 16xlarge=68 24xlarge=69 2xlarge=58 32xlarge=80 48xlarge=79 4xlarge=57 8xlarge=78 large=63 medium=63 metal-48xl=73 xlarge=57
r7g 12xlarge=71 16xlarge=81 2xlarge=67 4xlarge=67 8xlarge=67 large=68 medium=69 metal=77 xlarge=71
r7gd 12xlarge=75 16xlarge=72 2xlarge=56 4xlarge=52 8xlarge=64 large=63 medium=71 metal=71 xlarge=61
r7i 12xlarge=69 16xlarge=67 24xlarge=69 2xlarge=59 48xlarge=61 4xlarge=66 8xlarge=79 large=65 metal-24xl=72 metal-48xl=79 xlarge=60
r7iz 12xlarge=68 16xlarge=76 2xlarge=58 32xlarge=68 4xlarge=55 8xlarge=71 large=73 metal-16xl=77 metal-32xl=80 xlarge=64
r8g 12xlarge=74 16xlarge=76 24xlarge=78 2xlarge=61 48xlarge=72 4xlarge=67 8xlarge=78 large=68 medium=73 metal-24xl=74 metal-48xl=79 xlarge=69
r8gd 12xlarge=70 16xlarge=71 24xlarge=68 2xlarge=54 48xlarge=67 4xlarge=52 8xlarge=62 large=64 medium=75 metal-24xl=77 metal-48xl=80 xlarge=59
t1 micro=84
t2 2xlarge=72 large=64 medium=64 micro=73 small=69 xlarge=68
t3 2xlarge=65 large=62 medium=56 micro=69 nano=79 small=65 xlarge=60
t3a 2xlarge=62 large=67 medium=68 micro=60 nano=65 small=68 xlarge=67
t4g 2xlarge=66 large=72 medium=64 micro=49 nano=56 small=51 xlarge=63
trn1 2xlarge=74 32xlarge=79
trn1n 32xlarge=75
vt1 24xlarge=62 3xlarge=58 6xlarge=61
x1 16xlarge=77 32xlarge=71
x1e 16xlarge=79 2xlarge=68 32xlarge=83 4xlarge=66 8xlarge=62 xlarge=76
x2gd 12xlarge=70 16xlarge=70 2xlarge=68 4xlarge=69 8xlarge=71 large=70 medium=76 metal=81 xlarge=67
x2idn 16xlarge=62 24xlarge=67 32xlarge=68 metal=74
x2iedn 16xlarge=72 24xlarge=71 2xlarge=69 32xlarge=73 4xlarge=66 8xlarge=64 metal=84 xlarge=71
x2iezn 12xlarge=67 2xlarge=69 4xlarge=66 6xlarge=73 8xlarge=66 metal=74
x8g 12xlarge=76 16xlarge=78 24xlarge=78 2xlarge=65 48xlarge=82 4xlarge=58 8xlarge=74 large=71 medium=83 metal-24xl=77 metal-48xl=72 xlarge=66
z1d 12xlarge=74 2xlarge=57 3xlarge=68 6xlarge=68 large=71 metal=78 xlarge=69`;
