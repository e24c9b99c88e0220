#!/bin/sh
# WANT_JSON
exec sanmint ansible-module place "$1"
