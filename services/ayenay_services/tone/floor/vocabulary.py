"""The words that tell a command from a sentence."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Programs whose names are not English words.
PROGRAMS = _words("""
    adb ansible apk apt argocd asdf awk aws ayenay az base64 basename bash bazel bc blkid btrfs bunx bzip2 cal cd
    certbot chattr chgrp chmod choco chown chroot chsh cksum cmake cmp comm conda consul cp cpio crontab csplit dd
    deno df diff dirname dmesg dnf doas docker dotnet dpkg du egrep emacs env eval exec expr fdisk ffmpeg fgrep
    flatpak flyctl fsck gcc gcloud gdb getent gh git glab gpg gradle grep groupadd gsutil gunzip gzip helm heroku
    hexdump hostname htop ifconfig ip ipconfig iptables java javac jq killall kubeadm kubectl kustomize ldd ln lsblk
    lscpu lsof ls lxc md5sum minikube mkdir mkfifo mkfs mktemp mongosh mv mvn mysql mysqldump nano nats nc netsh
    netstat nginx nix nl nmap nmcli nohup npm npx nslookup nvim nvm od openssl pacman passwd perl pgrep php pip pip3
    pipenv pipx pkg pkill pnpm podman popd printenv printf ps psql pstree pulumi pushd pwd pyenv pytest python python3
    readlink realpath rg rm rmdir rpm rclone restic rsync ruff rustc rustup scp sed seq sftp sh sha256sum shopt shuf
    sqlite3 ss ssh stat strace stty su sudo svn tac tcpdump telnet terraform tmux tr traceroute ufw ulimit umask
    umount uname unalias uniq unset unzip uptime useradd userdel usermod uv uvx vercel vi vim virsh wc wget whatis
    whereis whoami whois winget xargs xxd xz yq yum zcat zfs zpool zsh zypper
""")

# Programs whose names are also words, and so count only beside something that a shell would take.
WORD_PROGRAMS = _words("""
    alias brew bun bundle cargo cat chef clear column composer curl cut date dig echo emerge export file find flutter
    fold free gem go groups head history host id jobs join kill less locate make man mix more mount node paste ping
    poetry rails rake read rename rev ruby screen service set sleep snap sort source split swift tail tar tee test
    time top touch tree type vagrant vault watch which who yarn yes zip
""")

# Of those, the ones that take a subcommand, as in `cargo build`.
WORD_TOOLS = _words("brew bun bundle cargo composer flutter gem go make mix poetry rails rake snap vagrant vault yarn")

SUBCOMMANDS = _words("""
    add am apply attach audit auth bisect blame branch build cache check checkout cherry-pick ci clean clone commit
    compile compose config configure console cp create daemon-reload delete deploy describe destroy diff disable doc
    doctor down drain dump edit enable env exec export fetch fmt freeze generate get grep help import info init
    inspect install kill link lint list ln load log login logout logs ls merge migrate mod mv new outdated pack plan
    pr prune ps publish pull purge push rebase reflog reload remote remove reset restart restore revert rm rmi
    rollback rollout run s3 scale search serve set setup show start stash status stop submodule switch sync tag test
    tool top uninstall unlink up update upgrade validate verify version vet whoami worktree
""")

# Subcommands that are seldom the second word of an English phrase.
TELLING_SUBCOMMANDS = _words("init fmt ls rm ps exec vet mod whoami uninstall daemon-reload")

# A command's bare arguments are hardly ever these, and a sentence is seldom without one.
PROSE = _words("""
    a about above after again all already also always am an and another any anything are around as at available away
    back be because been before being below between both broke broken but by came can cannot complete could did do
    does doing done down during each either equals error errors every everything fail fails fine first for from gives
    go good got great green had has have he healthy hello her here hey hi him his how i if in into is issue issues it
    its just last later let like looks many may me might minus more most much must my need needs never next nice no
    nor not nothing now of off offline ok okay on once one online only onto or other our out outage over own pass
    passes per please plus problem quite ready really same see seems she should since slow so some something soon
    sorry still such sure than thank thanks that the their them then there these they things this those three through
    times to today tomorrow tonight too two under until up us very via was we well went were what when where whether
    which while who why will with without works would yes yesterday yet you your
""")
