#!/bin/bash
# Usage: hash_outputs.sh options|sizes WORK_DIRECTORY
#
# Prints a hash of the output of every algorithm, option, report and export ("options"), or of
# models on both sides of each size threshold ("sizes"). Each command runs at two thread counts,
# which must agree. The hashes show that a refactoring changed nothing; they do not show that an
# output is right, which is the work of `make test`.
set -euo pipefail
export LC_ALL=C
script_directory=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$2"
cd "$2"
cp "$script_directory"/../../data/*.csv .

# generate_table FILE ROW_COUNT COLUMN_COUNT LEVEL_COUNT CLASS_COUNT
generate_table() {
    [ "$1" -nt "$script_directory/generate.awk" ] ||
        awk -v row_count="$2" -v column_count="$3" -v level_count="$4" -v class_count="$5" \
            -f "$script_directory/generate.awk" > "$1"
}

# hash_commands LABEL COMMAND ...: a refusal counts as output, by its exit status.
hash_commands() {
    local label=$1 hashes=() thread_count command words
    shift
    for thread_count in 1 4; do
        hashes+=("$(for command; do
            read -ra words <<< "$command"
            "${words[@]}" -q -j "$thread_count" 2> /dev/null || echo "status $?"
        done | cksum)")
    done
    if [ "${hashes[0]}" != "${hashes[1]}" ]; then
        echo "$label: the output depends on the thread count" >&2
        return 1
    fi
    echo "${hashes[0]% *} $label"
}

# hash_training FILE OPTIONS
hash_training() {
    hash_commands "train $1 $2" "dt-train $2 $1"
}

# hash_model FILE OPTIONS: leaves the model in model.tree.
hash_model() {
    # shellcheck disable=SC2086 # the options are split into words on purpose
    dt-train -q $2 "$1" > model.tree
    hash_training "$@"
    hash_commands "predict $1 $2" "dt-predict -m model.tree $1" "dt-predict -p -m model.tree $1"
}

# hash_model_uses FILE OPTIONS: also its explanations, reports, exports and pruning.
hash_model_uses() {
    hash_model "$@"
    hash_commands "explain $1 $2" "dt-predict "{-R,-S,-A}" -m model.tree $1" \
        "dt-show -e importance -m model.tree $1"
    hash_commands "report $1 $2" "dt-show -e "{summary,nodes,rules,importance}" model.tree"
    hash_commands "export $1 $2" "dt-show -T "{text,dot,json,sql,c}" model.tree"
    hash_commands "prune $1 $2" "dt-prune -P reduced -m model.tree $1" \
        "dt-prune "{'-d 2','-L 5','-e path','-P '{ccp=0.01,pessimistic,merge}}" model.tree"
    dt-predict -q -p -m model.tree "$1" > scored.csv 2> /dev/null ||
        dt-predict -q -m model.tree "$1" > scored.csv
    hash_commands "eval $1 $2" "dt-eval "{'','-e confusion','-e roc','-T '{json,table}}" scored.csv"
}

readonly BINARY='-f 1-10 -y label' CLASSES='-f 1-10 -y class' NUMBERS='-f 1-10 -y value'

hash_options() {
    local options task
    generate_table mixed.csv 600 8 6 3
    for options in "$BINARY -a "{cart,id3,c45,{forest,extra,boost}' -n 8'} "$CLASSES -P cv" \
        "$CLASSES -a boost -n 5" "$NUMBERS "{'-P 1se','-a boost','-a '{forest,boost}' -n 8'} \
        '-f 1-10 -y class,label -d 4' '-f 1-10 -y value,events -d 4'; do
        hash_model_uses mixed.csv "$options"
    done
    hash_model_uses penguins.csv '-y species -a c45'
    hash_model_uses weather_nominal.csv '-a id3'
    for options in "$CLASSES -c "{entropy,ratio} "$NUMBERS -c mae"{,' -w weight'} \
        '-f 1-10 -y events -c poisson' "$CLASSES -P pessimistic"{,' -o cf=0.1'} \
        "$CLASSES -o balanced"{,' -a boost -n 5'} "$CLASSES -a c45 "{'-o binary','-w weight'} \
        "$BINARY "{'-C x4','-X','-M 5'}; do
        hash_model mixed.csv "$options"
    done
    for task in "$BINARY" "$NUMBERS"; do
        for options in '-d 3' '-L 12' '-l 9' '-w weight' '-P '{'cv -s 3',1se,ccp=0.005,reduced} \
            '-o '{minsplit=30,mingain=0.003,multiway,ways=3,increasing=x1,decreasing=x2} \
            '-a '{forest,extra}' -n 6 '{'-l 3','-w weight','-o '{mtry=none,first=4}} \
            '-a boost -n 12 '{'-L 6 -l 3','-d 2','-w weight','-o '{rate=0.5,bins=8,l2=3}} \
            '-a boost -n 12 -o '{jitter=0,increasing=x1,valid=mixed.csv,holdout=0.3\,patience=2}; do
            hash_model mixed.csv "$task $options"
        done
        hash_commands "cv $task" "dt-cv $task "{'','-P cv','-a '{forest,boost}' -n 5'}" mixed.csv"
        hash_commands "split $task" \
            "dt-split $task "{'',-A,'-e left','-a c45','-o ways=3 -e bins'}" mixed.csv"
    done
    hash_commands gini "dt-gini "{'','-c entropy -g group','-c mse -y value -g label'}" mixed.csv"
    hash_commands sample "dt-sample "{'-r 0.7'{,' -i',' -y label -v'},'-K 4 -e 2'}" mixed.csv"
}

hash_sizes() {
    local count options
    for count in 99 100 5000 5001 25000 25001 40000; do
        generate_table "rows$count.csv" "$count" 8 6 3
        for options in "$CLASSES -a "{c45,{forest,extra,boost}' -n 3'} "$BINARY "{'','-L 50'} \
            "$NUMBERS "{'-P cv','-c mae -d 6','-a '{forest,boost}' -n 3'}; do
            hash_training "rows$count.csv" "$options"
        done
    done
    # Enough rows for prediction to compile the model and to use several threads.
    for options in "$CLASSES -a "{c45,{forest,boost}' -n 9'} "$NUMBERS"; do
        hash_model rows40000.csv "$options"
    done
    # Around a million cells, and the 555,555 rows above which fewer folds are scored.
    for count in 100000 100001 555555 555560; do
        generate_table "rows$count.csv" "$count" 8 6 3
        hash_training "rows$count.csv" "$BINARY -P cv -d 4"
    done
    # Around the 2^25 rows times classes above which the out-of-bag score takes a subsample.
    for count in 838 839; do
        generate_table "classes$count.csv" 40000 8 6 "$count"
        hash_training "classes$count.csv" "$CLASSES -a forest -d 1 -n 2"
    done
    # Around the limits on subsets, unpenalized levels, shrinkage, and extra trees' classes.
    for count in 10 11 32 33 64 65; do
        generate_table "levels$count.csv" 3000 8 "$count" "$count"
        for options in "$CLASSES "{'-P cv -d 5','-a extra -n 2'} "$NUMBERS "{'','-a boost -n 5'}; do
            hash_training "levels$count.csv" "$options"
        done
    done
}

case $1 in
options) hash_options ;;
sizes) hash_sizes ;;
*) exit 2 ;;
esac
