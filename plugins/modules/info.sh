#!/bin/sh
# WANT_JSON
exec sanmint ansible-module info "$1"
