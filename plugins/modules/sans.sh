#!/bin/sh
# WANT_JSON
exec sanmint ansible-module sans "$1"
