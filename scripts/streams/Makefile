.PHONY: run

HOST = -sENVIRONMENT=node -sMODULARIZE -sEXPORT_NAME=createApp

dist/app.js: main.cpp
	mkdir -p dist
	em++ -Oz $(HOST) $(FLAGS) $< -o $@

run:
	node run.mjs 2>&1 | cat -v
