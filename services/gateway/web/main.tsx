import { render } from 'preact';
import { Api } from './api.ts';
import { App } from './app.tsx';

// The icon's link is relative, and would be read anew at each address that the page goes to.
const icon = document.querySelector<HTMLLinkElement>('link[rel=icon]');
icon?.setAttribute('href', icon.href);

// This file is served from assets/, wherever a proxy has put the inbox.
render(<App api={new Api(new URL('..', import.meta.url).pathname)} />, document.body);
