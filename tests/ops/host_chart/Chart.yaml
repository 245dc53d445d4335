apiVersion: v2
name: host
version: 1.0.0
