vim.bo.commentstring = "// %s"
vim.bo.expandtab = true
vim.bo.shiftwidth = 2
vim.bo.omnifunc = "v:lua.vim.lsp.omnifunc"

-- One server for all buffers, so that it sees a constitution or a delegate before it is saved.
local server = { name = "agentl", cmd = { "agentl", "lsp" } }
if vim.lsp.start then
  vim.lsp.start(server, { reuse_client = function(client) return client.name == server.name end })
else -- before Neovim 0.8
  vim.g.agentl_client = vim.g.agentl_client or vim.lsp.start_client(server)
  vim.lsp.buf_attach_client(0, vim.g.agentl_client)
end
