package controller

var RolloutTimeout = &rolloutTimeout
