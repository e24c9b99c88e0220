#!/bin/sh
# WANT_JSON
exec sanmint ansible-module install "$1"
