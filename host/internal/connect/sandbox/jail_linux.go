package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	llsyscall "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/agentl-dev/agentl/host/internal/connect/sandbox/internal/warden"
)

// A jail is a set of new Linux namespaces whose first process is the warden. The host speaks to it over one socket: it sends
// the plan of mounts once and gets back the listener of the jail's proxy, and then for each call it sends the three standard
// files and gets back how the program ended. Killing the warden ends every process in the jail.

// jail is the host's end of a warden.
type jail struct {
	warden  *os.Process
	control *net.UnixConn
	proxy   *proxy
	gone    chan struct{} // closed when no process of the jail is left
	mounted []os.FileInfo // what stood at each of the program's mounts, or nil
}

func probe() Level {
	j, err := spawnWarden()
	if err != nil {
		return Level{Obstacle: err.Error()}
	}
	defer j.kill()
	mounts, _ := existing(systemView().mounts())
	listener, err := j.build(warden.Plan{Mounts: mounts})
	if err != nil {
		return Level{Obstacle: err.Error()}
	}
	listener.Close()
	abi, _ := llsyscall.LandlockGetABIVersion()
	if abi < 2 { // the first version cannot allow a move between folders, and so is not used
		abi = 0
	}
	return Level{Namespaces: true, Landlock: abi}
}

func spawnWarden() (*jail, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "warden"), os.NewFile(uintptr(pair[1]), "host")
	defer ours.Close()
	defer theirs.Close()
	control, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	process, err := os.StartProcess("/proc/self/exe", []string{warden.Name}, &os.ProcAttr{
		Env:   []string{"GOMAXPROCS=1"},
		Files: []*os.File{nil, nil, nil, theirs},
		Sys: &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
				unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
			UidMappings: same(os.Geteuid()), GidMappings: same(os.Getegid()),
			AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP},
			Setsid:      true,
		},
	})
	if err != nil {
		control.Close()
		return nil, fmt.Errorf("cannot make a user namespace: %w", cmp.Or(errors.Unwrap(err), err))
	}
	j := &jail{warden: process, control: control.(*net.UnixConn), gone: make(chan struct{})}
	go func() {
		_, _ = process.Wait() // which the kernel lets return only when the whole namespace is empty
		close(j.gone)
	}()
	return j, nil
}

func (j *jail) signal() { _ = j.warden.Kill() }

func (j *jail) kill() {
	j.signal()
	j.control.Close()
}

// build returns the listener that the jail's program takes for its proxy.
func (j *jail) build(plan warden.Plan) (net.Listener, error) {
	message, err := json.Marshal(plan)
	if err != nil {
		return nil, err
	}
	if len(message) > warden.MaxMessage {
		return nil, fmt.Errorf("the command, its variables and its paths are larger than the limit of %d KiB", warden.MaxMessage>>10)
	}
	if _, err := j.control.Write(message); err != nil {
		return nil, err
	}
	reply, files, err := j.receive()
	if err != nil {
		return nil, err
	}
	if len(files) != 1 {
		return nil, errors.New(reply.Fault)
	}
	socket := os.NewFile(uintptr(files[0]), "proxy")
	defer socket.Close()
	return net.FileListener(socket)
}

func (j *jail) receive() (reply warden.Reply, files []int, err error) {
	message, rights := make([]byte, 2*unix.PathMax), make([]byte, unix.CmsgSpace(4))
	n, rightsSize, _, _, err := j.control.ReadMsgUnix(message, rights)
	if err != nil || n == 0 {
		return reply, nil, errors.New("its jail ended unexpectedly")
	}
	return reply, warden.Files(rights[:rightsSize]), json.Unmarshal(message[:n], &reply)
}

func (j *jail) request(call Call, files standardFiles) error {
	rights := unix.UnixRights(int(files[0].Fd()), int(files[1].Fd()), int(files[2].Fd()))
	message := call.Message()
	if len(message) > warden.MaxMessage { // the warden would get a part of it, and run that
		return errors.New("the command is too long")
	}
	_, _, err := j.control.WriteMsgUnix(message, rights, nil)
	return err
}

func (p *Program) executeJailed(ctx context.Context, call Call, files standardFiles, counted *traffic) (exit, error) {
	j, err := p.takeJail()
	if err != nil {
		return exit{}, notStarted(err)
	}
	if err := cmp.Or(context.Cause(ctx), p.sandbox.Err()); err != nil {
		j.kill()
		return exit{}, notStarted(err)
	}
	j.proxy.traffic.Store(counted)
	err = j.request(call, files)
	files.close()
	if err != nil {
		j.kill()
		return exit{}, notStarted(err)
	}
	spare := context.AfterFunc(ctx, j.signal)
	reply, _, err := j.receive()
	if spare() && err == nil && reply.Clean {
		p.jails.put(j)
	} else {
		j.kill()
	}
	switch {
	case err != nil:
		<-j.gone
		return exit{}, cmp.Or(context.Cause(ctx), p.sandbox.Err(), err)
	case reply.Fault != "":
		return exit{}, notStarted(errors.New(reply.Fault))
	case reply.Signal != 0:
		return exit{code: -1, signal: syscall.Signal(reply.Signal).String()}, nil
	}
	return exit{code: reply.Code}, nil
}
