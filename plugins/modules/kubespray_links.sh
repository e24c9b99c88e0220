#!/bin/sh
# WANT_JSON
exec sanmint ansible-module kubespray_links "$1"
