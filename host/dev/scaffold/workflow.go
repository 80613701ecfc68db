package scaffold

import (
	"errors"
	"fmt"
	"net/url"
	"runtime/debug"
	"strings"

	"github.com/agentl-dev/agentl/lang/text"
)

const workflowPath = ".github/workflows/agentl.yml"

// Workflow is a GitHub Actions workflow that builds one commit of agentl and checks the agent with it. The zero Workflow is none.
type Workflow struct {
	gitURL, commit string
}

var (
	// gitURLShape has no character that means anything in a quoted YAML text or to GitHub's `${{ }}`, and cannot begin an option.
	gitURLShape = text.LazyRegexp(`^[A-Za-z][\w.@+-]*:[\w.~:/@%+-]+$`)
	commitShape = text.LazyRegexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// NewWorkflow takes the address from which agentl is cloned. An empty commit stands for the one that this binary was built from.
func NewWorkflow(gitURL, commit string) (Workflow, error) {
	if !gitURLShape().MatchString(gitURL) {
		return Workflow{}, errors.New("--git-url must be the address from which to clone agentl, such as https://HOST/TEAM/agentl.git")
	}
	if namesLogin(gitURL) {
		return Workflow{}, errors.New("--git-url holds a user name or a token, which would be committed with the workflow; leave it out")
	}
	if commit == "" {
		commit = builtCommit()
	}
	if commit == "" {
		return Workflow{}, errors.New("this agentl was not built from a clean git checkout, so name the commit to build with --commit")
	}
	commit = strings.ToLower(commit)
	if !commitShape().MatchString(commit) {
		return Workflow{}, fmt.Errorf("--commit must be a whole commit id, as `git rev-parse HEAD` prints it, and not %q", commit)
	}
	return Workflow{gitURL: gitURL, commit: commit}, nil
}

// namesLogin allows only the user name of an SSH address. In any other, a token often stands in its place.
func namesLogin(gitURL string) bool {
	parsed, err := url.Parse(gitURL)
	if err != nil {
		return strings.Contains(gitURL, "://") && strings.Contains(gitURL, "@")
	}
	_, hasPassword := parsed.User.Password()
	return hasPassword || parsed.User != nil && parsed.Scheme != "ssh"
}

// builtCommit is empty if the build does not say, or if it had changes that no commit holds.
func builtCommit() string {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	settings := map[string]string{}
	for _, setting := range build.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["vcs.modified"] == "true" {
		return ""
	}
	return settings["vcs.revision"]
}

func (w Workflow) text() ([]byte, error) {
	template, err := templates.ReadFile("templates/workflow.yml")
	return []byte(strings.NewReplacer("@URL@", w.gitURL, "@COMMIT@", w.commit).Replace(string(template))), err
}
