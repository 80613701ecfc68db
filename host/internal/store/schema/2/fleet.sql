-- The files that were last submitted for each agent, whose policy holds for all its runs on a fleet.
CREATE TABLE fleet_agents (
    agent  TEXT PRIMARY KEY,
    source TEXT NOT NULL, -- empty if the agent was moved here and its files could not be read
    dir    TEXT NOT NULL
) /* WITHOUT ROWID */;
