import { render } from 'preact';
import { Api } from './api.ts';
import { App } from './app.tsx';

// This file is served from assets/, wherever a proxy has put the inbox.
render(<App api={new Api(new URL('..', import.meta.url).pathname)} />, document.body);
