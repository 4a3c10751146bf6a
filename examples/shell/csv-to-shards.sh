#!/usr/bin/env bash
# Turns a table into four shuffled, compressed shards to train on, and a tenth to test on.
# Usage: csv-to-shards.sh TABLE.csv FOLDER
set -euo pipefail
table=$1 folder=$2

mkdir -p "$folder"
# In a pipe, a later command would take a failed one's output for all of it. So each writes a file.
scratch=$(mktemp -d "$folder/.scratch-XXXXXX")
trap 'rm -r "$scratch"' EXIT

feedrace convert "$table" -o "$scratch/sorted.tfrecord"
feedrace shuffle --seed 7 "$scratch/sorted.tfrecord" -o "$scratch/shuffled.tfrecord"
feedrace split --ratio 9,1 "$scratch/shuffled.tfrecord" \
    -o "$folder/train@4.tfrecord.gz" -o "$folder/test.tfrecord.gz"
feedrace schema "$folder" > "$folder/spec.json"
