# The Linux half of git.c: runs git with the settings of Git for Windows, and translates the paths.
cd -P "${0%/*}" || exit 128
stub_directory=$PWD
prefix=${stub_directory%/drive_c/*}
stream_prefix=$stub_directory/$1
exec <"$stream_prefix.in" >"$stream_prefix.out" 2>"$stream_prefix.err"
cd -P "$2" || exit 128
shift 2

args=()
drive_path_pattern='^(--[a-z-]+=)?([A-Za-z]):[/\\](.*)'
for arg; do
  [[ $arg =~ $drive_path_pattern ]] && arg=${BASH_REMATCH[1]}$prefix/drive_${BASH_REMATCH[2],}/${BASH_REMATCH[3]//\\//}
  [[ $arg == //* ]] && arg=$prefix/dosdevices/unc$arg
  args+=("$arg")
done
env -i PATH=/usr/bin:/bin LC_ALL=C GIT_CEILING_DIRECTORIES="$prefix" GIT_CONFIG_SYSTEM="$stub_directory/gitconfig" git "${args[@]}"
status=$?
case " $* " in *' rev-parse '* | *' worktree '*) sed -i -E "s|$prefix/drive_(.)|\U\1:|g" "$stream_prefix.out" ;; esac
exit $status
