package warden

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// control is the socket to the host.
const control = 3

// An init function stays on one thread, which matters since capabilities are dropped thread by thread.
func init() {
	if len(os.Args) == 1 && os.Args[0] == Name && os.Getpid() == 1 {
		_ = reply(Reply{Fault: serve().Error()})
		os.Exit(1)
	}
}

// serve returns only when it cannot go on.
func serve() error {
	unix.CloseOnExec(control)
	message := make([]byte, MaxMessage)
	n, _, err := receive(message)
	if err != nil {
		return err
	}
	var plan Plan
	if err := json.Unmarshal(message[:n], &plan); err != nil {
		return err
	}
	proxy, err := build(plan)
	if err != nil {
		return err
	}
	if err := errors.Join(reply(Reply{}, proxy), unix.Close(proxy)); err != nil {
		return err
	}
	go exitWithHost()
	pristine := scratchUse()
	for {
		n, files, err := receive(message)
		if err != nil {
			return err
		}
		outcome := run(plan, ParseCall(message[:n]), files)
		outcome.Clean = scratchUse() == pristine
		if err := reply(outcome); err != nil {
			return err
		}
	}
}

func exitWithHost() {
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: control, Events: unix.POLLRDHUP}}, -1); !errors.Is(err, unix.EINTR) {
			os.Exit(1)
		}
	}
}

func run(plan Plan, call Call, files []int) Reply {
	standard := make([]uintptr, len(files))
	for i, file := range files {
		standard[i] = uintptr(file)
	}
	pid, err := syscall.ForkExec(plan.Program, call.CommandOr(plan.Args), &syscall.ProcAttr{
		Dir: plan.Dir, Env: call.Environment(plan.Env), Files: standard, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	for _, file := range files {
		unix.Close(file)
	}
	if err != nil {
		return Reply{Fault: fmt.Sprintf("cannot start %s: %v", plan.Args[0], err)}
	}
	var outcome Reply
	for {
		var status unix.WaitStatus
		ended, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			return outcome
		}
		if ended == pid {
			outcome.Code = status.ExitStatus()
			if status.Signaled() {
				outcome.Signal = int(status.Signal())
			}
			// From process 1 of a namespace, this reaches the rest of that namespace and nothing else.
			_ = unix.Kill(-1, unix.SIGKILL)
		}
	}
}

// scratchUse changes when a program leaves a file in /tmp.
func scratchUse() uint64 {
	var use unix.Statfs_t
	_ = unix.Statfs("/tmp", &use)
	return use.Ffree
}

func receive(message []byte) (n int, files []int, err error) {
	rights := make([]byte, unix.CmsgSpace(3*4))
	n, rightsSize, _, _, err := unix.Recvmsg(control, message, rights, unix.MSG_CMSG_CLOEXEC)
	if err == nil && n == 0 {
		err = errors.New("the host has gone")
	}
	return n, Files(rights[:rightsSize]), err
}

// Files returns the descriptors that came with a message.
func Files(rights []byte) []int {
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil || len(messages) == 0 {
		return nil
	}
	files, _ := unix.ParseUnixRights(&messages[0])
	return files
}

func reply(r Reply, files ...int) error {
	message, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return unix.Sendmsg(control, message, unix.UnixRights(files...), nil, unix.MSG_NOSIGNAL)
}
