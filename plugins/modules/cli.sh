#!/bin/sh
# WANT_JSON
exec sanmint ansible-module cli "$1"
