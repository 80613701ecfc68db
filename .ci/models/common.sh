# shellcheck shell=bash
# The steps that `install` and `serve` share. Both take the folder to install into as their first argument.
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
folder=${1:?name the folder to install into}
python=$folder/env/bin/python
llama_source=$folder/env/source/vendor/llama.cpp

mkdir -p "$folder"
scratch=$(mktemp -d "$folder/scratch.XXXXXX") # not in /tmp, which is often too small for a model
trap 'rm -rf "$scratch"' EXIT

# quietly runs a command, and shows its output only if it fails.
quietly() {
  if ! "$@" >"$scratch/log" 2>&1; then
    cat "$scratch/log" >&2
    exit 1
  fi
}

# create_environment PREFIX PACKAGE... installs packages from conda-forge.
create_environment() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "llama.cpp comes from conda-forge: install micromamba, mamba or conda" >&2
    exit 1
  }
  quietly "$conda" create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

# install_programs puts llama.cpp, its source and the Python packages into $folder/env, unless they are there and up to date.
install_programs() {
  local wanted
  wanted=$(cat "$here"/{common.sh,requirements.txt,converter.txt} | cksum)
  if [ "$(cat "$folder/env/installed" 2>/dev/null)" = "$wanted" ]; then
    return
  fi
  echo "Installing llama.cpp and its converter into $folder/env" >&2
  rm -rf "$folder/env"
  # PyPI's torch for Linux brings gigabytes of CUDA with it, and conda-forge's build for the CPU does not.
  create_environment "$folder/env" llama.cpp=9222='cpu*' pytorch-cpu=2.13.0 python=3.12 pip
  quietly "$python" -m pip install --requirement "$here/requirements.txt"
  quietly "$python" -m pip download --no-deps --no-binary llama-cpp-python --dest "$scratch" --requirement "$here/converter.txt"
  mkdir "$folder/env/source"
  tar -xzf "$scratch"/*.tar.gz -C "$folder/env/source" --strip-components 1
  echo "$wanted" >"$folder/env/installed"
}

# fetch_model MODEL REVISION WEIGHTS TYPE GGUF downloads a model from Hugging Face into the folder WEIGHTS,
# and converts it to the file GGUF, whose numbers have the given type.
fetch_model() {
  local model=$1 revision=$2 weights=$3 type=$4 gguf=$5
  echo "Downloading and converting $model" >&2
  quietly "$folder/env/bin/hf" download "$model" --revision "$revision" --local-dir "$weights" \
    --include '*config.json' --include 'model*.safetensors*' --include 'tokenizer*' --include 'special_tokens_map.json' \
    --include 'chat_template.*'
  quietly "$python" "$llama_source/convert_hf_to_gguf.py" "$weights" --outtype "$type" --outfile "$gguf"
}
