#!/bin/sh
# WANT_JSON
exec sanmint ansible-module doctor "$1"
