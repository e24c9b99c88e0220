#!/bin/sh
# WANT_JSON
exec sanmint ansible-module openssl_conf "$1"
