#!/bin/sh
# WANT_JSON
exec sanmint ansible-module revoke "$1"
