#!/bin/sh
# WANT_JSON
exec sanmint ansible-module certs "$1"
