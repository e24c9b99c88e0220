#!/bin/sh
# WANT_JSON
exec sanmint ansible-module sign "$1"
