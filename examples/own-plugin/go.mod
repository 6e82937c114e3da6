// schedtrace-build supplies schedtrace, Kubernetes and their dependencies. Require only what else you use.
module example.com/own-plugin

go 1.27.0
