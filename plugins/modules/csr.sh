#!/bin/sh
# WANT_JSON
exec sanmint ansible-module csr "$1"
