-- Works on the project in this folder through Neovim's own client, and prints what a user would see.

local PATIENCE = 600000

local function await(what, condition)
  assert(vim.wait(PATIENCE, condition, 10), 'no ' .. what)
end

local function say(text)
  io.stdout:write(text, '\n')
end

local function text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n')
end

local function go_to(word)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search('\\V' .. word) > 0, 'no ' .. word)
end

local function with_code(code)
  return vim.iter(vim.diagnostic.get()):find(function(found)
    return found.code == code
  end)
end

local function await_diagnostic(code)
  await(code, function()
    return with_code(code) ~= nil
  end)
  local found = with_code(code)
  say(('%s:%d: %s'):format(vim.fs.basename(vim.fn.bufname(found.bufnr)), found.lnum + 1, code))
end

local function apply(title, range)
  local before = text()
  local filter = function(action)
    return action.title == title
  end
  vim.lsp.buf.code_action({ apply = true, filter = filter, range = range })
  await(title, function()
    return text() ~= before
  end)
end

vim.lsp.config('erlcast', {
  cmd = { arg[1], 'lsp' },
  filetypes = { 'erlang' },
  root_markers = { 'src' },
  init_options = { trusted = false },
})
vim.lsp.enable('erlcast')
vim.cmd.edit('src/shop.erl')

await_diagnostic('undefined_remote_function')
await_diagnostic('unbound_variable')
local client = vim.lsp.get_clients()[1]

go_to('totl')
apply('Write `total`')
await('clean module', function()
  return with_code('undefined_remote_function') == nil
end)

go_to('Prices ++')
local row, column = unpack(vim.api.nvim_win_get_cursor(0))
apply('Extract into a variable', { start = { row, column }, ['end'] = { row, column + #'Prices ++ [1]' - 1 } })

go_to('cart:')
vim.lsp.buf.rename('basket')
await('renamed file', function()
  return vim.uv.fs_stat('src/basket.erl') ~= nil
end)
say(text())

go_to('total')
vim.lsp.buf.definition()
await('jump', function()
  return vim.fs.basename(vim.fn.bufname()) == 'basket.erl'
end)
say(vim.fn.getline(1) .. ' ' .. vim.fn.getline('.'))

client:stop()
await('exit', function()
  return #vim.lsp.get_clients() == 0
end)
