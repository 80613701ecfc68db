autocmd BufRead,BufNewFile *.agent,*.constitution set filetype=agent
