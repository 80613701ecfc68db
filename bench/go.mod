module github.com/agentl-dev/agentl/bench

go 1.26.0

replace github.com/agentl-dev/agentl => ../
