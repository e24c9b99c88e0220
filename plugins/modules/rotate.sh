#!/bin/sh
# WANT_JSON
exec sanmint ansible-module rotate "$1"
