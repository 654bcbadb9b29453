error: "input/login.env:2: plugin dotenv: parse: expected KEY=VALUE"
