apiVersion: v2
name: schedtrace
description: kube-scheduler with a trace of every decision, as a second scheduler
type: application
version: 0.2.0
