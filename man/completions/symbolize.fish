complete -c symbolize -l config -d 'Read flags from FILE, one a line [env: SYMBOLIZE_CONFIG]' -r -F
complete -c symbolize -l logs -d 'Read every log in a folder or an archive' -r -F
complete -c symbolize -l module -d 'Use PATH for the module that the log calls NAME' -r
complete -c symbolize -l sysroot -d 'Look for the log\'s absolute paths under DIR' -r -F
complete -c symbolize -l load-address -d 'Where a module\'s first byte was mapped' -r
complete -c symbolize -l maps -d 'A saved /proc/PID/maps' -r -F
complete -c symbolize -l jit-map -d 'A perf map or jitdump for JIT code' -r -F
complete -c symbolize -l arch -d 'The slice of a fat binary' -r
complete -c symbolize -l pc-type -d 'auto, returns, returns-no-zeroth or calls' -r -f -a "auto\t''
returns\t''
returns-no-zeroth\t''
calls\t''"
complete -c symbolize -l pattern -d 'Your own format; groups: address, module, symbol, offset' -r
complete -c symbolize -s i -l in-place -d 'Rewrite each log; keep the original under SUFFIX' -r
complete -c symbolize -s o -l output -d 'Write the result to FILE' -r -F
complete -c symbolize -l format -d 'text, json, summary, html, markdown, github, sarif or baseline' -r -f -a "text\t''
json\t''
summary\t''
html\t''
sarif\t''
github\t''
markdown\t''
baseline\t''"
complete -c symbolize -l fail-on -d 'Exit with 1 on: unresolved, crash, new' -r -f -a "unresolved\t''
crash\t''
new\t''"
complete -c symbolize -l baseline -d 'The crashes that are not new' -r -F
complete -c symbolize -l ignore-frames -d 'Never blame this function, path or module' -r
complete -c symbolize -l path-map -d 'Rewrite the start of source paths' -r
complete -c symbolize -l names -d 'full, or short: no parameters or template arguments' -r -f -a "full\t''
short\t''"
complete -c symbolize -l source-context -d 'Show N lines of source around the first frames' -r
complete -c symbolize -l color -d 'auto, always or never' -r -f -a "auto\t''
always\t''
never\t''"
complete -c symbolize -l fetch -d 'Ask the servers in DEBUGINFOD_URLS and _NT_SYMBOL_PATH'
complete -c symbolize -l no-verify -d 'Use a module although it does not fit the trace'
complete -c symbolize -l explain -d 'Say where files were looked for, and which were used'
complete -c symbolize -s r -l return-address -d 'Short for --pc-type returns-no-zeroth'
complete -c symbolize -l no-guess -d 'Leave traces in unknown formats alone'
complete -c symbolize -l no-tail-calls -d 'Restore no frames that tail calls removed'
complete -c symbolize -l summary -d 'List the distinct crashes after the log'
complete -c symbolize -l update-baseline -d 'Add the new crashes to that file'
complete -c symbolize -l prune-baseline -d 'Drop the baseline\'s entries that no crash matched'
complete -c symbolize -l keep-addresses -d 'End each rewritten frame with (module+0xoffset)'
complete -c symbolize -s q -l quiet -d 'Say nothing about unresolved frames'
complete -c symbolize -s h -l help -d 'Print help'
complete -c symbolize -s V -l version -d 'Print version'
