package warden

import (
	"errors"
	"fmt"
	"os"
	"path"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

const (
	stage        = "/tmp" // the new root is put together over this folder, which every system has
	scratchLimit = "size=256m,nr_inodes=65536"
	maxProcesses = 2048
)

// build makes the jail around this process, and returns the socket on which the host is to serve the proxy.
func build(plan Plan) (proxy int, err error) {
	if err := enterRoot(plan.Mounts); err != nil {
		return 0, err
	}
	if proxy, err = listen(); err != nil {
		return 0, fmt.Errorf("cannot open the jail's loopback: %w", err)
	}
	if err := dropPrivileges(); err != nil {
		return 0, fmt.Errorf("cannot drop privileges: %w", err)
	}
	return proxy, restrict(plan.Mounts)
}

func enterRoot(mounts []Mount) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot mount in a user namespace: %w", err)
	}
	// The sources are taken first, since the stage may hide some of them.
	trees := make([]int, len(mounts))
	for i, mount := range mounts {
		var err error
		if trees[i], err = detachedCopy(mount); err != nil {
			return fmt.Errorf("cannot mount %s: %w", mount.Path, err)
		}
	}
	if err := mountMemory(stage, "mode=0755"); err != nil {
		return fmt.Errorf("cannot mount an empty root: %w", err)
	}
	// A container that masks parts of its own /proc refuses this, and most programs do without.
	_ = os.Mkdir(stage+"/proc", 0o755)
	_ = unix.Mount("proc", stage+"/proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	sealed := []string{stage}
	for i, mount := range mounts {
		if err := attach(mount, trees[i]); err != nil {
			return fmt.Errorf("cannot mount %s: %w", mount.Path, err)
		}
		if mount.Access == Empty {
			sealed = append(sealed, stage+mount.Path)
		}
	}
	for _, folder := range sealed {
		if err := unix.MountSetattr(unix.AT_FDCWD, folder, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("cannot make the root read-only: %w", err)
		}
	}
	if err := unix.Chdir(stage); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("cannot change the root: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}

// detachedCopy follows no link, so that one planted since the host checked the path leads nowhere.
func detachedCopy(mount Mount) (tree int, err error) {
	source, attributes := mount.Path, uint64(unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_RDONLY)
	switch mount.Access {
	case Empty, Text, Scratch, Link:
		return -1, nil
	case Read: // as set above
	case Blank:
		source = os.DevNull
	case Write:
		attributes = unix.MOUNT_ATTR_NOSUID
	}
	place, err := unix.Openat2(unix.AT_FDCWD, source, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return 0, err
	}
	defer unix.Close(place)
	if tree, err = unix.OpenTree(place, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE); err != nil {
		return 0, err
	}
	return tree, unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

func attach(mount Mount, tree int) error {
	target, folder := stage+mount.Path, stage+mount.Path
	if mount.Access == Link || mount.Access == Text || tree >= 0 && !isFolder(tree) {
		folder = path.Dir(target)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	switch mount.Access {
	case Link:
		return os.Symlink(mount.Target, target)
	case Text:
		return os.WriteFile(target, []byte(mount.Target), 0o444)
	case Empty:
		return mountMemory(target, "mode=0755")
	case Scratch:
		return mountMemory(target, "mode=1777,"+scratchLimit)
	case Blank, Read, Write: // these have a tree, which is moved into place below
	}
	defer unix.Close(tree)
	if folder != target && unix.Access(target, unix.F_OK) != nil {
		if err := unix.Mknod(target, unix.S_IFREG|0o444, 0); err != nil {
			return err
		}
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func isFolder(file int) bool {
	var status unix.Stat_t
	return unix.Fstat(file, &status) == nil && status.Mode&unix.S_IFMT == unix.S_IFDIR
}

func mountMemory(target, options string) error {
	return unix.Mount("tmpfs", target, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, options)
}

// listen brings up the jail's own loopback. The host accepts on the socket from outside, so nothing in the jail relays.
func listen() (int, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return 0, err
	}
	loopback.SetUint16(unix.IFF_UP)
	return socket, errors.Join(
		unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback),
		unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 3128}),
		unix.Listen(socket, unix.SOMAXCONN),
	)
}

func dropPrivileges() error {
	// Where keyrings are compiled out or filtered, there is none to leave.
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	_ = unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: maxProcesses, Max: maxProcesses}) // fails if it is lower already
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), // the program cannot trace the warden, or reach its socket through /proc
	)
}

// restrict says again with Landlock what the mounts say, as far as the kernel has it.
func restrict(mounts []Mount) error {
	rules := []landlock.Rule{landlock.RODirs("/")}
	for _, mount := range mounts {
		if mount.Access != Write && mount.Access != Scratch {
			continue
		}
		if info, err := os.Stat(mount.Path); err == nil && info.IsDir() {
			rules = append(rules, landlock.RWDirs(mount.Path).WithRefer())
		} else {
			rules = append(rules, landlock.RWFiles(mount.Path))
		}
	}
	rules = append(rules, landlock.RWFiles(Devices[:]...).IgnoreIfMissing())
	config := landlock.V9.BestEffort()
	return errors.Join(config.RestrictPaths(rules...), config.RestrictScoped())
}
